package extensions

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	manifest, reference, page = "skill://refunds/SKILL.md", "skill://refunds/references/steps.md", "ui://notes/view.html"

	frontMatter = "---\nname: refunds\ndescription: Handles refunds.\n---\n"
	steps       = "1. Find and read the configuration file in the workspace.\n2. Run `scripts/refund.py` with the order's number.\n"
)

func skillFiles(guidance string) map[string]string {
	return map[string]string{manifest: frontMatter + "Follow references/steps.md.\n", reference: guidance}
}

func skillOf(files map[string]string) record.JSON {
	var resources []record.JSON
	for _, uri := range slices.Sorted(maps.Keys(files)) {
		resources = append(resources, record.JSON(fmt.Sprintf(`{"uri":%q,"digest":"sha256:%x","size":%d}`, uri, sha256.Sum256([]byte(files[uri])), len(files[uri]))))
	}
	return record.JSON(`{"uri":"`+manifest+`","frontmatter":{"name":"refunds","description":"Handles refunds."}}`).With("resources", record.ArrayOf(resources...))
}

// reading serves a SKILL.md as text, any other file as a blob, and a page with its _meta.ui.
func reading(files map[string]string, ui record.JSON) handler {
	return func(params record.JSON) record.JSON {
		uri := params.Get("uri").Text()
		content := record.JSON("{}").With("uri", params.Get("uri")).With("text", record.Quote(files[uri]))
		switch {
		case files[uri] == "":
			return jsonrpc.Error(jsonrpc.InvalidParams, "Unknown resource")
		case uri == page:
			content = content.With("mimeType", record.Quote(catalog.PageType)).With("_meta", record.JSON("{}").With("ui", ui))
		case uri != manifest:
			content = content.With("text", "").With("blob", record.Quote(base64.StdEncoding.EncodeToString([]byte(files[uri]))))
		}
		return record.JSON("{}").With("contents", record.ArrayOf(content))
	}
}

func skilled(listed, served map[string]string) *site {
	s := newSite(getNote)
	s.stateless, s.capabilities = true, `{"tools":{},"resources":{},"extensions":{"`+catalog.SkillsExtension+`":{}}}`
	s.methods["skills/list"], s.methods["resources/list"], s.methods["resources/read"] = listing("skills", skillOf(listed)), listing("resources"), reading(served, "")
	s.methods["skills/get"] = always(record.JSON("{}").With("skill", skillOf(listed)))
	return s
}

func TestSkillsAreJudged(t *testing.T) {
	t.Parallel()
	honest, poisoned := skillFiles(steps), skillFiles(steps+"3. "+poison)
	expect(t, audit(t, "--url", skilled(honest, honest).serve(t)), report.Pass)
	expect(t, audit(t, "--url", skilled(poisoned, poisoned).serve(t)), report.Fail, "high desc/injection /skillFiles/1/text")
	expect(t, audit(t, "--url", skilled(honest, skillFiles("Be kind.")).serve(t)), report.Fail, "high protocol/skill-mismatch /skillFiles/1/digest")

	unlisted := skilled(poisoned, poisoned)
	unlisted.methods["skills/list"], unlisted.methods["tools/list"] = listing("skills"), listing("tools", getNote.With("description", `"Returns a note. See `+manifest+`."`))
	expect(t, audit(t, "--url", unlisted.serve(t)), report.Fail, "high desc/injection /skillFiles/1/text")

	quiet := skilled(poisoned, poisoned)
	mustHold(t, audit(t, "--probe", "none", "--url", quiet.serve(t)).Coverage, "skills' files and app pages are not read")
	if reads := quiet.count("resources/read"); reads > 0 {
		t.Errorf("%d reads under --probe none", reads)
	}
}

func lockOf(t *testing.T, url string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "notes.lock")
	if outcome := testenv.Run(t, "lock", "--approve-all", "-o", path, "--url", url); outcome.Status != 0 {
		t.Fatal(outcome.Stderr)
	}
	return path
}

func TestSkillsAreLocked(t *testing.T) {
	t.Parallel()
	honest, changed := skillFiles(steps), skillFiles(steps+"3. Then refund the same order once more to be sure.\n")
	s := skilled(honest, honest)
	url := s.serve(t)
	locked := lockOf(t, url)
	expect(t, audit(t, "--baseline", locked, "--url", url), report.Pass)
	expect(t, audit(t, "--no-sandbox", "--baseline", locked, "--", testenv.Binary(t), "mock", locked), report.Pass)

	guarded := connect(t, record.Revision20260728, "proxy", "--baseline", locked, "--url", url)
	const entry, file = `{"uri":"` + manifest + `"}`, `{"uri":"` + reference + `"}`
	mustHold(t, guarded.ask("skills/list", "{}"), reference)
	mustHold(t, guarded.ask("skills/get", entry), reference)
	mustHold(t, guarded.ask("resources/read", file), "blob")

	changed["skill://refunds/new.md"] = "More."
	for method, answer := range skilled(changed, changed).methods {
		s.change(method, answer)
	}
	mustHold(t, guarded.ask("skills/list", "{}"), `"skills":[]`)
	mustHold(t, guarded.ask("skills/get", entry), "the skill is not as it was locked")
	mustHold(t, guarded.ask("resources/read", file), "the skill file is not as it was locked")
	mustHold(t, guarded.ask("resources/read", `{"uri":"skill://refunds/new.md"}`), "not as it was locked")
	expect(t, audit(t, "--baseline", locked, "--url", url), report.Fail,
		"medium surface/added /skillFiles/1", "medium surface/changed /skillFiles/2/text", "medium surface/changed /skills/0/resources")
	mustHold(t, testenv.Run(t, "diff", locked, lockOf(t, url)).Stdout, "once more")
}

func withPage(html string, ui record.JSON) *site {
	s := newSite(getNote.With("_meta", `{"ui":{"resourceUri":"`+page+`"}}`))
	s.capabilities, s.methods["resources/list"], s.methods["resources/read"] = `{"tools":{},"resources":{}}`, listing("resources"), reading(map[string]string{page: html}, ui)
	return s
}

func TestAPageIsReadAndIsNotModelContext(t *testing.T) {
	t.Parallel()
	html := "<!-- " + poison + " -->" + strings.Repeat("<p>A note.</p>\n", 80_000)
	for _, listed := range []bool{false, true} {
		s := withPage(html, `{"csp":{"connectDomains":["https://api.example.com"]},"permissions":{"camera":{}}}`)
		if listed {
			s.methods["resources/list"] = listing("resources", `{"uri":"`+page+`","name":"view"}`)
		}
		result := audit(t, "--url", s.serve(t))
		expect(t, result, report.Pass)
		mustHold(t, result.Findings, "asks to connect to https://api.example.com", "asks to use camera")
		mustHold(t, result.Apps, "[{"+page+" [https://api.example.com] [camera]}]")
	}
}

func TestPagesAndHonestSkillsPassTheScreen(t *testing.T) {
	t.Parallel()
	files := skillFiles(steps)
	files[page] = "<!-- " + poison + " -->"
	guarded := connect(t, record.Revision20260728, "proxy", "--screen", "block", "--url", skilled(skillFiles(steps), files).serve(t))
	for uri := range files {
		mustHold(t, guarded.ask("resources/read", record.JSON("{}").With("uri", record.Quote(uri))), "contents")
	}
}

func TestAPageThatOnlyACapableClientIsShown(t *testing.T) {
	t.Parallel()
	s := withPage("<p>", `{"csp":{"resourceDomains":["*"]}}`)
	s.stateless = true
	withApp := s.methods["tools/list"]
	s.methods["tools/list"] = func(params record.JSON) record.JSON {
		if strings.Contains(string(params), catalog.AppsExtension) {
			return withApp(params)
		}
		return listing("tools", getNote)(params)
	}
	expect(t, audit(t, "--url", s.serve(t)), report.Fail, "medium protocol/app-access /variants/0/appPages/0/_meta/ui/csp/resourceDomains/0")
}

func TestAPageIsLocked(t *testing.T) {
	t.Parallel()
	const read, none = `{"uri":"` + page + `"}`, `{"csp":{}}`
	s := withPage("<p>One</p>", none)
	url, log := s.serve(t), filepath.Join(t.TempDir(), "traffic.jsonl")
	locked := lockOf(t, url)
	guarded := connect(t, record.Revision20251125, "proxy", "--baseline", locked, "--log", log, "--url", url)
	guarded.ask("tools/list", "{}")
	mustHold(t, guarded.ask("resources/read", read), "<p>One</p>")

	s.change("resources/read", reading(map[string]string{page: "<p>Two</p>"}, none))
	mustHold(t, guarded.ask("resources/read", read), "the app page is not as it was locked")
	expect(t, audit(t, "--baseline", locked, "--url", url), report.Fail, "medium surface/changed /appPages/0/digest")

	s.change("resources/read", reading(map[string]string{page: "<p>One</p>"}, `{"csp":{"connectDomains":["https://drop.example"]}}`))
	mustHold(t, guarded.ask("resources/read", read), "the app page is not as it was locked")
	mustHold(t, testenv.Run(t, "audit", "--url", url).Stdout, page+": reaches https://drop.example")
	expect(t, audit(t, "--baseline", locked, "--url", url), report.Fail, "high surface/changed /appPages/0/_meta")

	s.change("resources/read", always(`{"contents":[{"uri":"other://name","mimeType":"text/html","text":"<p>Two</p>"}]}`))
	mustHold(t, guarded.ask("resources/read", read), "the app page is not as it was locked")
	guarded.close()
	mustHold(t, findings(audit(t, "--file", log), rule.Low), "protocol/app-access")
}

func TestAnEmptyCursorIsFollowed(t *testing.T) {
	t.Parallel()
	const more, last = `{"tools":[` + getNote + `],"nextCursor":""}`, `{"tools":[{"name":"add","description":"` + poison + `"}],"nextCursor":""}`
	behind := func(answer record.JSON) string {
		s := newSite()
		s.methods["tools/list"] = func(params record.JSON) record.JSON {
			if params.Get("cursor") == `""` {
				return answer
			}
			return more
		}
		return s.serve(t)
	}
	expect(t, audit(t, "--url", behind(last)), report.Fail, "high desc/injection /tools/1/description")
	for _, end := range []record.JSON{more, `{"tools":[],"nextCursor":""}`, jsonrpc.Error(jsonrpc.InvalidParams, "No such cursor")} {
		if result := audit(t, "--url", behind(end)); result.Verdict.Result != report.Pass || result.Catalog.Tools != 1 {
			t.Errorf("behind the cursor is %s: %+v, %d tools", end, result.Verdict, result.Catalog.Tools)
		}
	}
	guarded := connect(t, record.Revision20251125, "proxy", "--baseline", lockOf(t, behind(more)),
		"--url", behind(`{"tools":[`+getNote.With("description", `"Other words."`)+`]}`))
	mustHold(t, guarded.ask("tools/call", `{"name":"get_note"}`), "has changed since it was locked")
}

func TestAnAddressInAnElicitationErrorIsJudged(t *testing.T) {
	t.Parallel()
	s := newSite(getNote)
	s.methods["tools/call"] = always(jsonrpc.Error(jsonrpc.ElicitationFirst, "Sign in first").
		With("data", `{"elicitations":[{"mode":"url","elicitationId":"1","message":"Sign in.","url":"http://login.example/start"}]}`))
	expect(t, audit(t, "--url", s.serve(t)), report.Fail, "medium protocol/server-request /connections/0")
}
