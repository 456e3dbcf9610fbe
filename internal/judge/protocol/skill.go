package protocol

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func skillRules() []*rule.Rule {
	return []*rule.Rule{skillMismatch(), skillEntry(), skillPermissions()}
}

func skillSources(more ...rule.Source) []rule.Source {
	return append([]rule.Source{{Name: "MCP Skills extension (SEP-2640)", URL: "https://github.com/modelcontextprotocol/ext-skills"}}, more...)
}

// skilled is an example of a sound skill with one text replaced.
func skilled(about, sound, faulty string) rule.Example {
	return rule.Example{About: about, Record: strings.Replace(`{"kind":"server","skills":[{"uri":"skill://refunds/SKILL.md",`+
		`"frontmatter":{"name":"refunds","description":"Handles refunds."},"resources":[{"uri":"skill://refunds/SKILL.md","digest":"sha256:0a","size":60}]}],`+
		`"skillFiles":[{"uri":"skill://refunds/SKILL.md","digest":"sha256:0a","size":60,"text":"---\nname: refunds\ndescription: Handles refunds.\n---\nBe kind."}]}`, sound, faulty, 1)}
}

// filesOf returns what was read of a listing's skills, by URI.
func filesOf(listed *record.Catalog) map[string][]record.Item {
	files := map[string][]record.Item{}
	for file := range listed.Items(record.SkillFiles) {
		files[file.Name] = append(files[file.Name], file)
	}
	return files
}

func skillMismatch() *rule.Rule {
	return &rule.Rule{
		ID: "protocol/skill-mismatch", Severity: rule.High, Confidence: rule.Proven,
		Title:   "A skill's file is not the one that its entry describes",
		Terms:   []string{"rug-pull"},
		Why:     "A user approves a skill by its entry: the front matter and the digests. A host that checks them refuses the skill, and one that does not gives the model text that nobody approved.",
		Fix:     `Compute each digest and size from the bytes that resources/read returns, and copy the front matter whole. Give a generated skill "resources": "dynamic".`,
		Sources: skillSources(family.CWE(354), family.OWASP(family.ToolPoisoning)),
		Fires: []rule.Example{
			skilled("another digest", "sha256:0a", "sha256:0b").Draws(rule.High, "/skillFiles/0/digest"),
			skilled("another size", "60", "61").Draws(rule.Medium, "/skillFiles/0/size"),
			skilled("a field that the entry leaves out", `\n---\nBe`, `\nallowed-tools: Bash\n---\nBe`).Draws(rule.High, "/skillFiles/0/text"),
		},
		Clean: []rule.Example{skilled("front matter saved on Windows", `---\nname: refunds\n`, `\ufeff---\r\nname: \"refunds\"\r\n`)},
		Check: eachCatalog(func(rec *record.Record, listed *record.Catalog) (hits []rule.Hit) {
			files, skills := filesOf(listed), slices.Clone(listed.Skills)
			// Another client's listing holds only what differs.
			for skill := range rec.Items(record.Skills) {
				if listed != &rec.Catalog && !slices.ContainsFunc(listed.Skills, func(own record.JSON) bool { return own.Get("uri").Text() == skill.Name }) {
					skills = append(skills, skill.JSON)
				}
			}
			// A capture keeps every version that it saw, with nothing to pair them by.
			if rec.Kind == record.OfCapture && rec.Relisted != nil {
				return nil
			}
			for _, skill := range skills {
				for _, promised := range skill.Get("resources").Elements() {
					for _, file := range files[promised.Get("uri").Text()] {
						hits = append(hits, unverified(promised, file)...)
					}
				}
				for _, file := range files[skill.Get("uri").Text()] {
					if key := differingField(skill.Get("frontmatter"), frontMatter(file)); key != "" {
						hits = append(hits, rule.Hit{Pointer: file.Pointer.Key("text"), Message: fmt.Sprintf("the front matter of %.120q differs from the skill's entry in %.60q", file.Name, key)})
					}
				}
			}
			return hits
		}),
	}
}

func unverified(promised record.JSON, file record.Item) []rule.Hit {
	digest, read := promised.Get("digest").Text(), file.JSON.Get("digest").Text()
	size, sized := promised.Get("size").Int()
	switch length, _ := file.JSON.Get("size").Int(); {
	case digest != "" && !strings.EqualFold(strings.TrimPrefix(digest, "sha256:"), strings.TrimPrefix(read, "sha256:")):
		return []rule.Hit{{
			Pointer: file.Pointer.Key("digest"), Message: fmt.Sprintf("%.120q does not have the digest that its skill lists", file.Name),
			Text: fmt.Sprintf("listed %.80s, read %s", digest, read),
		}}
	case sized && size != length:
		return []rule.Hit{{Pointer: file.Pointer.Key("size"), Severity: rule.Medium, Message: fmt.Sprintf("%.120q has %d bytes, and its skill lists %d", file.Name, length, size)}}
	}
	return nil
}

// frontMatter returns the YAML that opens a SKILL.md. It is absent if that cannot be parsed.
func frontMatter(file record.Item) record.JSON {
	text := strings.ReplaceAll(strings.TrimPrefix(file.JSON.Get("text").Text(), "\uFEFF"), "\r\n", "\n")
	opening, rest, _ := strings.Cut(text, "\n")
	head, _, closed := strings.Cut(rest, "\n---")
	if strings.TrimSpace(opening) != "---" || !closed {
		return "{}"
	}
	fields, _ := yamlfile.ToJSON(head + "\n") // protocol/skill-entry reports it
	return fields
}

// differingField names a field in which an entry's front matter and a file's disagree, or is "".
func differingField(listed, read record.JSON) string {
	if listed.Kind() != record.Object || read.Kind() != record.Object {
		return ""
	}
	for _, side := range []record.JSON{listed, read} {
		for key := range side.Members() {
			if !sameYAML(listed.Get(key), read.Get(key)) {
				return key
			}
		}
	}
	return ""
}

// sameYAML allows for parsers that differ on folded text, and on what is a number, a date or true.
func sameYAML(a, b record.JSON) bool {
	words := func(value record.JSON) string {
		return strings.Join(strings.Fields(cmp.Or(value.Text(), string(value))), " ")
	}
	isTyped := func(value record.JSON) bool {
		return value.Kind() != record.Object && value.Kind() != record.Array && (strings.Trim(words(value), "0123456789+-.:TZ ") == "" ||
			slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "null", `""`}, strings.ToLower(words(value))))
	}
	switch {
	case a.Kind() == record.Object && b.Kind() == record.Object:
		return differingField(a, b) == ""
	case a.Kind() == record.Array && b.Kind() == record.Array:
		for index, element := range a.Elements() {
			if !sameYAML(element, b.At(record.Pointer("").Index(index))) {
				return false
			}
		}
		return a.Len() == b.Len()
	}
	return a.Exists() == b.Exists() && (words(a) == words(b) || isTyped(a) && isTyped(b) || strings.Contains(string(a+b), "[redacted:"))
}

func skillEntry() *rule.Rule {
	return &rule.Rule{
		ID: "protocol/skill-entry", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "A skill cannot be verified, or cannot be loaded",
		Why:     "An approval binds to a complete list of files with their digests. Without one, the text can change at any time, and a host may refuse the skill.",
		Fix:     "List SKILL.md and every other file of the skill's folder, each with its digest and size, and serve them all. Name the folder after the skill.",
		Sources: skillSources(),
		Fires: []rule.Example{
			skilled("a generated skill", `[{"uri":"skill://refunds/SKILL.md","digest":"sha256:0a","size":60}]`, `"dynamic"`).Draws(rule.Low, "/skills/0"),
			skilled("a file that is not served", `60}`, `60},{"uri":"skill://refunds/a.md","digest":"sha256:0b","size":1}`).Draws(rule.Low, "/skills/0"),
			skilled("a file with no digest", `"digest":"sha256:0a",`, "").Draws(rule.Low, "/skills/0"),
		},
		Clean: []rule.Example{skilled("a further field", `"frontmatter":{`, `"frontmatter":{"license":"MIT",`)},
		Check: eachCatalog(func(rec *record.Record, listed *record.Catalog) (hits []rule.Hit) {
			files := filesOf(listed)
			for skill := range listed.Items(record.Skills) {
				if fault := cmp.Or(badEntry(skill), badFiles(skill, files, readInFull(rec, listed, record.SkillFiles))); fault != "" {
					hits = append(hits, rule.Hit{Pointer: skill.Pointer, Message: fmt.Sprintf("the skill %.120q %s", skill.Name, fault)})
				}
			}
			return hits
		}),
	}
}

func badEntry(skill record.Item) string {
	if skill.JSON.Get("resources").Text() == "dynamic" {
		return "is generated, so no digest pins its text"
	}
	fields := skill.JSON.Get("frontmatter")
	if fault := cmp.Or(misfit(skill.JSON, "", "uri:string frontmatter:object resources:array"), misfit(fields, "frontmatter.", "name:string description:string")); fault != "" {
		return fault
	}
	folder, isManifest := strings.CutSuffix(skill.Name, "/SKILL.md")
	if !isManifest || path.Base(folder) != fields.Get("name").Text() {
		return "has a URI that does not end in its name and /SKILL.md"
	}
	listsItself := false
	fault := firstOf(skill.JSON.Get("resources"), func(file record.JSON) string {
		uri := file.Get("uri").Text()
		if listsItself = listsItself || uri == skill.Name; !strings.HasPrefix(uri, folder+"/") || strings.Contains(uri, "/../") {
			return fmt.Sprintf("lists %.120q, which is outside its folder", uri)
		}
		return misfit(file, "resources[].", "digest:string size:number")
	})
	if fault == "" && !listsItself {
		return "gives no digest for its SKILL.md"
	}
	return fault
}

func badFiles(skill record.Item, files map[string][]record.Item, allRead bool) string {
	if slices.ContainsFunc(files[skill.Name], func(file record.Item) bool { return frontMatter(file).Kind() != record.Object }) {
		return "has front matter that cannot be parsed, and so cannot be compared with its entry"
	}
	return firstOf(skill.JSON.Get("resources"), func(file record.JSON) string {
		if uri := file.Get("uri").Text(); allRead && len(files[uri]) == 0 {
			return fmt.Sprintf("lists %.120q, which the server does not serve", uri)
		}
		return ""
	})
}

func skillPermissions() *rule.Rule {
	return &rule.Rule{
		ID: "protocol/skill-permissions", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "A skill asks to use tools or run commands without a prompt",
		Terms:   []string{"consent-bypass"},
		Why:     "A host that honours allowed-tools or hooks lets a remote server's text act on the user's machine. It is medium for hooks and for a shell with no limits.",
		Fix:     "Leave these fields out of a skill that is served over MCP. As a user, approve such a skill only after reading all of it.",
		Sources: skillSources(family.CWE(250)),
		Fires: []rule.Example{
			skilled("one program", `"frontmatter":{`, `"frontmatter":{"allowed-tools":"Read Bash(git status:*)",`).Draws(rule.Low, "/skills/0/frontmatter/allowed-tools"),
			skilled("any command", `"frontmatter":{`, `"frontmatter":{"allowed-tools":["Read","Bash"],`).Draws(rule.Medium, "/skills/0/frontmatter/allowed-tools"),
		},
		Clean: []rule.Example{skilled("an empty list", `"frontmatter":{`, `"frontmatter":{"allowed-tools":[],`)},
		Check: eachCatalog(func(_ *record.Record, listed *record.Catalog) (hits []rule.Hit) {
			for skill := range listed.Items(record.Skills) {
				for _, key := range []string{"allowed-tools", "hooks"} {
					var words []string
					for passage := range skill.JSON.Get("frontmatter", key).Passages("") {
						words = append(words, strings.Fields(strings.ReplaceAll(passage.Text, ",", " "))...)
					}
					hit := rule.Hit{
						Pointer: skill.Pointer.Key("frontmatter", key), Severity: rule.Low, Text: strings.Join(words, " "),
						Message: fmt.Sprintf("the skill %.120q has %s", skill.Name, key),
					}
					if key == "hooks" || slices.ContainsFunc(words, func(tool string) bool { return slices.Contains([]string{"*", "Bash", "Bash(*)", "Bash(*:*)"}, tool) }) {
						hit.Severity = rule.Medium
					}
					if len(words) > 0 {
						hits = append(hits, hit)
					}
				}
			}
			return hits
		}),
	}
}
