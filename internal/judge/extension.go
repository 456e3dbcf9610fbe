package judge

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// extensions returns the skills and the app pages that any client was shown.
func extensions(rec *record.Record) (skills []string, apps []report.App) {
	listings := []*record.Catalog{&rec.Catalog}
	for index := range rec.Variants {
		listings = append(listings, &rec.Variants[index].Catalog)
	}
	var pages display.Groups[string, record.JSON]
	for _, listed := range listings {
		for item := range listed.Items(record.Skills, record.AppPages, record.Resources) {
			if item.Section == record.Skills {
				skills = append(skills, item.Name)
			} else if catalog.IsPageURI(item.Name) {
				pages.Add(item.Name, item.JSON)
			}
		}
	}
	for uri, entries := range pages.All() {
		var domains, permissions []string
		for _, entry := range entries {
			for _, grant := range catalog.Grants(entry) {
				if grant.Kind == catalog.Permissions {
					permissions = append(permissions, grant.Value)
				} else {
					domains = append(domains, grant.Value)
				}
			}
		}
		apps = append(apps, report.App{URI: uri, Domains: distinct(domains), Permissions: distinct(permissions)})
	}
	return distinct(skills), apps
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
