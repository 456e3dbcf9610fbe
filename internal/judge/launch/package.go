package launch

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
)

// Named is a package or an image that a command names, with the version and digest
// that the command itself pins.
type Named struct {
	record.Dependency
	// Argument is the index of the argument that names it.
	Argument int
}

// Packages returns all that a command names, with the server's own first.
func Packages(command []string) []Named {
	named := read(command).named
	// Of several that are run, the earlier are wrappers of the last.
	for at, found := range slices.Backward(named) {
		if found.Own {
			named = slices.Concat(named[at:at+1], named[:at], named[at+1:])
			break
		}
	}
	for at := 1; at < len(named); at++ {
		named[at].Own = false
	}
	return named
}

// Package returns the first of [Packages], if there is one.
func Package(command []string) record.Package {
	if named := Packages(command); len(named) > 0 {
		return named[0].Package
	}
	return record.Package{}
}

// names notes a package. Its version is as written, and may be a range or a tag.
func (r *reader) names(at word, kind, name, version string, exact bool) {
	found := Named{Argument: at.argument}
	found.Kind, found.Name = kind, name
	found.Own = !r.besides && !listed("tsx ts-node nodemon dotenv-cli @dotenvx/dotenvx env-cmd cross-env", name)
	switch {
	case exact && kind == record.Go:
		found.Version = version
	case exact:
		found.Version = strings.TrimLeft(version, "@= v")
	case strings.IndexAny(version, "0123456789^~<>=!") == 0:
		found.Range = version
	default:
		found.Range = record.AnyVersion
	}
	r.named = append(r.named, found)
}

func (r *reader) namesImage(reference word) {
	image := Named{Argument: reference.argument}
	image.Kind, image.Own = "image", true
	image.Name, image.Digest, _ = strings.Cut(reference.text, "@")
	if colon := strings.LastIndexByte(image.Name, ':'); colon > strings.LastIndexByte(image.Name, '/') {
		image.Name, image.Version = image.Name[:colon], image.Name[colon+1:]
	}
	r.named = append(r.named, image)
}
