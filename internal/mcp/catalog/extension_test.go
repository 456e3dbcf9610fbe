package catalog

import (
	"encoding/json"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func FuzzContents(f *testing.F) {
	f.Add(`{"contents":[{"text":"a","text":"b"},{"blob":"/w=="},{"blob":"?"},7]}`)
	f.Add(`{"contents":[{"mimeType":"text/html","text":"<p>","_meta":{"ui":{"csp":{"connectDomains":["*"]},"permissions":{"camera":{}}}}}]}`)
	f.Fuzz(func(t *testing.T, result string) {
		if !json.Valid([]byte(result)) {
			return
		}
		for _, section := range []record.Section{record.SkillFiles, record.AppPages} {
			for _, entry := range Contents(section, "skill://a/SKILL.md", record.JSON(result)) {
				if !json.Valid([]byte(entry)) || len(entry.Get("digest").Text()) != len("sha256:")+64 {
					t.Fatalf("%s gives %s", result, entry)
				}
			}
		}
	})
}
