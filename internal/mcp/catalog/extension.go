package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"mime"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/record"
)

// The extensions that add to what a model or a user is shown.
const (
	SkillsExtension = "io.modelcontextprotocol/skills"
	AppsExtension   = "io.modelcontextprotocol/ui"
	// PageType is the MIME type of an MCP App's page.
	PageType = "text/html;profile=mcp-app"
)

// PageOf returns the URI of the page that a tool names, or "". The last key is ChatGPT's.
func PageOf(tool record.JSON) string {
	meta := tool.Get("_meta")
	return cmp.Or(meta.Get("ui", "resourceUri").Text(), meta.Get("ui/resourceUri").Text(), meta.Get("openai/outputTemplate").Text())
}

// IsPageURI reports whether a URI has the scheme that hosts render.
func IsPageURI(uri string) bool { return strings.HasPrefix(uri, "ui://") }

// IsHTML reports whether a resource's content is of a type that a host renders as a page.
func IsHTML(content record.JSON) bool {
	name, _, _ := mime.ParseMediaType(content.Get("mimeType").Text())
	return name == "text/html" || name == "text/html+skybridge" || name == "text/html+mcp"
}

// ReadsPage reports whether a call returned an app's HTML and nothing else.
func ReadsPage(call *record.Call) bool {
	if call.Method != record.ReadResource || !IsPageURI(call.Name) {
		return false
	}
	contents := call.Result.Get("contents")
	for _, content := range contents.Elements() {
		if !IsHTML(content) {
			return false
		}
	}
	return contents.Len() > 0
}

// Readable returns the URIs from which a catalog's SkillFiles or AppPages are read. Each
// skill's SKILL.md comes before any other file.
func Readable(listed *record.Catalog, section record.Section) (uris []string) {
	seen := map[string]bool{"": true}
	add := func(uri string) {
		if !seen[uri] {
			seen[uri], uris = true, append(uris, uri)
		}
	}
	if section == record.AppPages {
		for item := range listed.Items(record.Tools, record.Resources) {
			for _, uri := range []string{item.JSON.Get("uri").Text(), PageOf(item.JSON)} {
				if IsPageURI(uri) {
					add(uri)
				}
			}
		}
		return uris
	}
	for skill := range listed.Items(record.Skills) {
		add(skill.Name)
	}
	for _, skill := range listed.Skills {
		for _, file := range skill.Get("resources").Elements() {
			add(file.Get("uri").Text())
		}
	}
	return uris
}

var skillURI = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[a-zA-Z][\w+.-]*://[^\s"'<>()\[\]` + "`" + `]+/SKILL\.md`)
})

// UnlistedSkills returns the SKILL.md files that a catalog points to and has no skill for.
// A listing may be partial, and a host then asks skills/get.
func UnlistedSkills(listed *record.Catalog) (uris []string) {
	texts, known := []string{listed.Instructions}, map[string]bool{}
	for item := range listed.Items() {
		if item.Section == record.Skills {
			known[item.Name] = true
		}
		for passage := range item.JSON.Passages("") {
			texts = append(texts, passage.Text)
		}
	}
	for _, text := range texts {
		if strings.Contains(text, "/SKILL.md") {
			uris = append(uris, skillURI().FindAllString(text, -1)...)
		}
	}
	slices.Sort(uris)
	return slices.DeleteFunc(slices.Compact(uris), func(uri string) bool { return known[uri] })
}

// Contents returns the entries of SkillFiles or AppPages for the result of reading a URI.
// There is one for each content, under the URI that was asked for, since a host may take any.
func Contents(section record.Section, uri string, result record.JSON) (entries []record.JSON) {
	for content := range Listed(result, "contents") {
		for key, value := range content.Members() {
			if key == "text" && value.Kind() == record.String {
				entries = append(entries, describe(section, uri, content, value.Text()))
			} else if key == "blob" && value.Kind() == record.String {
				decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value.Text(), "=\r\n"))
				if err != nil {
					decoded = []byte(value.Text())
				}
				entries = append(entries, describe(section, uri, content, string(decoded)))
			}
		}
	}
	return entries
}

func describe(section record.Section, uri string, content record.JSON, data string) record.JSON {
	sum := sha256.Sum256([]byte(data))
	entry := record.JSON("{}").With("uri", record.Quote(uri)).With("mimeType", content.Get("mimeType")).
		With("_meta", content.Get("_meta").Compact()).With("digest", record.Quote("sha256:"+hex.EncodeToString(sum[:])))
	if section == record.SkillFiles {
		entry = entry.With("size", record.JSON(strconv.Itoa(len(data))))
	}
	// A stray byte must not keep a document from being judged.
	isText := utf8.ValidString(data) || IsProse(uri)
	if isText && (section == record.SkillFiles || !IsHTML(content)) {
		entry = entry.With("text", record.Quote(data))
	}
	return entry
}

// IsProse reports whether a skill's file is named as a document, and not as code or data.
func IsProse(uri string) bool {
	return slices.ContainsFunc([]string{".md", ".mdx", ".markdown", ".txt"}, func(ending string) bool { return strings.HasSuffix(strings.ToLower(uri), ending) })
}

// Permissions is the kind of a [Grant] that is a device.
const Permissions = "permissions"

// Grant is one thing that a page asks its host to allow.
type Grant struct {
	// Kind is [Permissions], or the member of the page's CSP, such as "connectDomains".
	Kind, Value string
	// Pointer starts at the entry.
	Pointer record.Pointer
}

// Grants returns the outside domains and device permissions that a page, or its entry
// among the resources, asks for.
func Grants(page record.JSON) (grants []Grant) {
	for _, policy := range []record.Pointer{"/_meta/ui/csp", "/_meta/openai~1widgetCSP"} {
		for key, domains := range page.At(policy).Members() {
			for index, domain := range domains.Elements() {
				if !slices.Contains([]string{"", "data:", "blob:", "'self'", "'none'"}, domain.Text()) {
					grants = append(grants, Grant{strings.Replace(key, "_domains", "Domains", 1), domain.Text(), policy.Key(key).Index(index)})
				}
			}
		}
	}
	const permissions record.Pointer = "/_meta/ui/permissions"
	for name, value := range page.At(permissions).Members() {
		if !value.IsFalse() && value.Kind() != record.Null {
			grants = append(grants, Grant{Permissions, name, permissions.Key(name)})
		}
	}
	return grants
}
