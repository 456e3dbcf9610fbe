package triage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Draft writes the upstream issue, or the comment for a duplicate, and records
// it. Asked again, it gives the same text and records nothing.
func (c *Change) Draft(book *ledger.Ledger, finding *Finding) ([]byte, error) {
	if drafted := finding.last(Draft, ""); drafted != nil && len(drafted.Artifacts) > 0 {
		return book.Read(drafted.Artifacts[0])
	}
	if err := c.CheckWork(finding, Draft, ""); err != nil {
		return nil, err
	}
	origin, err := c.Origin(book, finding)
	if err != nil {
		return nil, err
	}
	text := []byte(redact.UserHome().Text(redact.ForEnvironment().Text(finding.markdown(origin, book.Origin()))))
	move := Move{Finding: finding.ID, Step: Draft, Outcome: finding.form()}
	return text, c.Record(move, ledger.Attach(finding.ID+"-"+string(move.Outcome)+".md", text))
}

func (f *Finding) markdown(origin Origin, book string) string {
	var page paper.Paper
	preface := ""
	if f.Existing != "" {
		preface = "<!-- A comment for an existing report. Nothing has been posted. -->\n\n"
		page.Paragraph("This reproduces %s:", paper.Code(f.Existing))
	} else {
		page.Heading(1, paper.Quote(display.Name(f.Title())))
		page.Heading(2, paper.Own("What happens"))
	}
	f.Account(&page, origin)
	if f.HasSteps() {
		page.Heading(2, paper.Own("To reproduce"))
		f.Reproduction(&page, origin)
	}
	page.Heading(2, paper.Own("Builds tested"))
	var builds [][]paper.Text
	for _, build := range []Build{Audited, Latest} {
		tested, version := f.last(Retest, build), paper.Own("not known")
		if tested.Target.Version != "" {
			version = paper.Code(tested.Target.Version)
		}
		result := string(tested.Outcome)
		if tested.ByHand() {
			result += ", tested by hand"
		} else if tested.Difference() != "" {
			result += ". " + tested.Difference()
		}
		builds = append(builds, []paper.Text{paper.Own(string(build)), version, paper.Code(tested.Target.Digest), paper.Quote(result)})
	}
	page.Table([]string{"Build", "Version", "Digest", "Result"}, builds)
	if SameBuild(f.last(Retest, Audited).Target.Digest, f.last(Retest, Latest).Target.Digest) {
		page.Paragraph("The two digests are the same.")
	}
	page.Heading(2, paper.Own("How this was checked"))
	page.List(f.checks()...)
	page.Paragraph("This is finding %s in the ledger %s.", paper.Own(f.ID), paper.Code(book))
	return preface + page.Markdown()
}

// Account adds the claim as it stands, with its evidence and the line to fix.
func (f *Finding) Account(page *paper.Paper, origin Origin) {
	page.Paragraph("%s", paper.Quote(f.Statement()))
	if seen := f.refutersClaim(); seen != "" {
		page.Paragraph("The claim was reworded after its refuter had seen it as: %s", paper.Quote(seen))
	}
	if severity := f.Severity(origin); severity != origin.Found.Severity {
		page.Paragraph("The auditor grades it %s.", paper.Quote(string(severity)))
	}
	source := f.Claim.Source
	if source == nil {
		return
	}
	var others []string
	for _, other := range origin.Found.Also {
		if other.Tool != "" && other.Tool != source.Tool && !slices.Contains(others, other.Tool) {
			others = append(others, other.Tool)
		}
	}
	if len(others) > 0 {
		page.Paragraph("It has the same cause in %s.", paper.Names(others, 20))
	}
	f.evidence(page, origin)
	if line := origin.Found.Source; line != nil {
		page.Paragraph("It happens at %s:", paper.Code(fmt.Sprintf("%s:%d", origin.sourceFile(line.File), line.Line)))
		page.Listing("text", line.Text)
	}
}

// evidence credits a rule only with what a run in the ledger found.
func (f *Finding) evidence(page *paper.Paper, origin Origin) {
	const outside = "The claim was imported from a report file that was made outside the ledger, so mcpwitness does not vouch for its words. "
	source, found := f.Claim.Source, origin.Found
	id, severity, evidence := paper.Code(source.Rule), paper.Quote(string(found.Severity)), cmp.Or(source.Evidence, found.Message)
	switch {
	case !f.FromOutside():
		page.Paragraph("The evidence, from the mcpwitness rule %s (severity: %s):", id, severity)
	case origin.run == nil:
		page.Paragraph(outside+"No run in the ledger has shown it. The file names the rule %s (severity: %s), and gives this evidence:", id, severity)
	default:
		page.Paragraph(outside+"This is what the rule %s found in run %s (severity: %s):", id, paper.Quote(origin.run.Started.Run), severity)
		evidence = found.Message + "\n" + found.Evidence
	}
	page.Listing("text", evidence)
	for sighting := range record.Sightings(evidence) {
		page.Paragraph("%s marks where the secret itself appeared.", paper.Code(evidence[sighting.Start:sighting.End]))
		break
	}
}

func (f *Finding) checks() []paper.Text {
	refutation, refuter := f.last(Refute, ""), paper.Own("A second party")
	if refutation.By.Model != "" {
		refuter = paper.Say("A model, %s,", paper.Code(refutation.By.Model))
	}
	how := "in a fresh run"
	if reproduced := f.last(Reproduce, ""); reproduced.ByHand() {
		how = "by hand"
	} else if reproduced.RerunOf != "" {
		how = "on clean fixtures"
	}
	checks := []paper.Text{
		paper.Own("It was reproduced " + how + "."),
		paper.Say("%s tried to refute it. The verdict: %s.", refuter, paper.Own(string(refutation.Outcome))),
	}
	for _, entry := range slices.Backward(f.History) {
		if entry.Searched != nil && f.Existing == "" {
			return append(checks, paper.Say("No earlier report was found among the issues and pull requests (%s) in %s.",
				paper.Number(entry.Searched.Read), paper.Code(entry.Searched.In)))
		}
	}
	return checks
}
