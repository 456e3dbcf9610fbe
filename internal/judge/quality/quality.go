// Package quality gives advice on definitions: what makes a catalog hard for a
// model to use well. Nothing here is above low, so none of it trips the default
// gate.
package quality

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the quality rules.
func Family() family.Family {
	return family.Family{
		Name:    "quality",
		Summary: "Whether tools, resources, prompts and the README tell a model and a user what they need.",
		Rules: []*rule.Rule{
			untypedParameter, undescribedParameter, unknownRequired, uncheckedSchema,
			nameCollision, nameVerb, missingDescription, thinDescription, unstatedEffect, missingHints,
			resourceURI, resourceMIMEType, undescribedPrompt, promptArgumentSchema,
			invalidSchema, nameFormat, headerAnnotation, iconScheme,
			readmeConnect, readmeTools, readmeCount,
		},
	}
}

func spec(page, section string) []rule.Source {
	return []rule.Source{family.Spec(record.Revision20251125, page, section)}
}

func blank(value record.JSON) bool { return strings.TrimSpace(value.Text()) == "" }

// some lists the first few names for a message.
func some(names []string) string {
	const shown = 5
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-shown)
	}
	return strings.Join(quoted, ", ")
}
