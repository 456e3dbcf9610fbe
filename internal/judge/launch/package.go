package launch

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
)

// Package returns the first package or image that a command names, with the
// version and digest that the command itself pins.
func Package(command []string) record.Package { return read(command).named }

func (r *reader) names(named record.Package) {
	if r.named.Name == "" {
		r.named = named
	}
}

func imagePackage(reference string) record.Package {
	image := record.Package{Kind: "image"}
	image.Name, image.Digest, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndexByte(image.Name, ':'); colon > strings.LastIndexByte(image.Name, '/') {
		image.Name, image.Version = image.Name[:colon], image.Name[colon+1:]
	}
	return image
}

// exactly returns a version if it is exact. A range does not say what ran.
func exactly(version string, exact bool) string {
	if !exact {
		return ""
	}
	return strings.TrimLeft(version, "@= v")
}
