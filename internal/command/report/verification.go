package report

import (
	"path/filepath"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
)

// withVerification returns the document with its last section, whose command names the document's own file.
func (w *writer) withVerification(file string) *paper.Paper {
	page := w.page.Clone()
	source, evidence := "the ledger's export", filepath.Base(w.Export)
	if w.Export == "" {
		source, evidence = "the ledger's folder, once the auditor has signed it", filepath.Base(files.Resolve(w.Book.Dir()))
	}
	page.Heading(2, paper.Own("How to verify this report"))
	page.Paragraph("Every figure here comes from the first %s of the ledger %s. The next event holds this document.", count(int(w.last.Index)+1, "event"), paper.Code(w.Book.Origin()))
	page.Paragraph("With %s, this command shows offline that this file is the recorded report, that nothing has changed since the ledger was signed, "+
		"that no run came before its freeze, and that no finding skipped a stage:", paper.Own(source))
	page.Listing("sh", display.Shell("mcpwitness", "ledger", "verify", evidence, "--document", filepath.Base(file))+" \\\n    "+display.Shell("--key", w.Book.Key.String()))
	page.List(
		paper.Own("Compare that key with one that you got from the auditor by another route."),
		paper.Say("If you were sent a checkpoint before the runs, add %s. It shows that the frozen files were not rewritten afterwards.", paper.Code("--against FILE")),
		paper.Say("%s lists each event, and each stored file with its SHA-256.", paper.Code(display.Shell("mcpwitness", "ledger", "log", evidence))),
	)
	page.Paragraph("A ledger cannot show that an audit was thorough, that a finding is right, or that no run was made outside it.")
	return page
}
