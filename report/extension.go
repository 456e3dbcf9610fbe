package report

import (
	"cmp"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// App is the page of an MCP App, with the outside domains and the devices that it asks for.
type App struct {
	URI         string   `json:"uri"`
	Domains     []string `json:"domains,omitempty"`
	Permissions []string `json:"permissions,omitempty"`
}

// summariseExtensions says what the server shows besides its lists.
func (r *Report) summariseExtensions(row rows) {
	const most = 8
	list := func(values []string) string {
		var names []string
		for _, value := range values {
			names = append(names, display.Name(value))
		}
		return display.List(names, most)
	}
	if len(r.Skills) > 0 {
		row("skills", "%s", list(r.Skills))
	}
	for _, app := range r.Apps[:min(len(r.Apps), most)] {
		var asks []string
		if len(app.Domains) > 0 {
			asks = append(asks, "reaches "+list(app.Domains))
		}
		if len(app.Permissions) > 0 {
			asks = append(asks, "uses "+list(app.Permissions))
		}
		row("app", "%s: %s", display.Name(app.URI), cmp.Or(strings.Join(asks, "; "), "asks for no outside domain or device"))
	}
	if more := len(r.Apps) - most; more > 0 {
		row("app", "and %s, which the JSON report lists", display.Count(more, "more page"))
	}
}
