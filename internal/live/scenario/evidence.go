package scenario

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
)

// Evidence returns what a third party needs in order to count again: the experiment's own files,
// without the runs' secrets, and the captures of every trial.
func Evidence(runs []*Run, inputs ...string) (attachments []ledger.Attachment, err error) {
	for _, input := range inputs {
		text, err := files.Read(input, limit.Limits{}.OrDefault().FileBytes)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			text = run.Redactor.Text(text)
		}
		attachments = append(attachments, ledger.Attach(filepath.Base(input), []byte(text)))
	}
	for _, run := range runs {
		raw := os.DirFS(run.Dir)
		err := fs.WalkDir(raw, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || path.Ext(name) != ".jsonl" {
				return err
			}
			content, err := fs.ReadFile(raw, name)
			if len(content) > 0 {
				attachments = append(attachments, ledger.Attach(path.Join(run.ID, name), content))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return attachments, nil
}
