package record

// Revision is a version of the Model Context Protocol. Revisions are dates, so
// they compare in order as strings.
type Revision string

// The released revisions.
const (
	Revision20241105 Revision = "2024-11-05"
	Revision20250326 Revision = "2025-03-26"
	Revision20250618 Revision = "2025-06-18"
	Revision20251125 Revision = "2025-11-25"
	Revision20260728 Revision = "2026-07-28"
)

// Revisions returns the released revisions, oldest first.
func Revisions() []Revision {
	return []Revision{Revision20241105, Revision20250326, Revision20250618, Revision20251125, Revision20260728}
}

// Stateless reports whether r belongs to the era that has no handshake.
func (r Revision) Stateless() bool { return r >= Revision20260728 }
