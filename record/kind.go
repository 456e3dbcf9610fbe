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

// Gap is a part of the observation that did not happen. Reports show gaps, so
// that what did not run is never taken to have passed.
type Gap struct {
	// Family lacks evidence as a result.
	Family Family `json:"family"`
	// Failed is set when the step was tried and went wrong, and unset when it
	// was left out on purpose.
	Failed bool   `json:"failed,omitempty"`
	Reason string `json:"reason"`
}

// Family is a family of rules whose evidence an observer gathers.
type Family string

// The families that a [Gap] can name.
const (
	FamilyDesc     Family = "desc"
	FamilySecret   Family = "secret"
	FamilyResult   Family = "result"
	FamilyProtocol Family = "protocol"
	FamilySurface  Family = "surface"
	FamilyBehavior Family = "behavior"
	FamilyNetwork  Family = "network"
)
