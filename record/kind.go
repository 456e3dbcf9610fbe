package record

// Origin is a kind of record, named for what it was made from.
type Origin string

// The kinds of record.
const (
	// OfServer is the audit of a live server.
	OfServer Origin = "server"
	// OfListing, OfLock and OfCapture were read from a file of that kind.
	OfListing Origin = "listing"
	OfLock    Origin = "lock"
	OfCapture Origin = "capture"
	// OfExperiments is the run of a probe file.
	OfExperiments Origin = "experiments"
	// OfEntry and OfSetup are parts of a scan: one entry in a configuration file, and
	// one client's servers.
	OfEntry Origin = "entry"
	OfSetup Origin = "setup"
)

// OnlyExperiments reports whether the record is of a probe file, and holds nothing
// that an audit would judge. Anyone can write a record, so its word is not enough;
// and one that an earlier release stored names no kind.
func (r *Record) OnlyExperiments() bool {
	catalog := len(r.Tools)+len(r.Prompts)+len(r.Resources)+len(r.ResourceTemplates)+len(r.Skills)+len(r.SkillFiles)+len(r.AppPages)+len(r.Instructions) > 0
	audited := catalog || len(r.Calls)+len(r.Connections) > 0 || r.Relisted != nil || r.OnHost != nil || r.Sandbox != nil || r.Network != nil
	return (r.Kind == OfExperiments || r.Kind == "" && len(r.Experiments) > 0) && !audited
}
