package launch

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

var (
	isAddress = pattern(`^(?:(?:git\+)?(?:https?|ssh|ftp)://|git://|git@|(?:github|gitlab|bitbucket|gist):)`)
	// isLocal also matches a name that a variable supplies, which cannot be judged.
	isLocal       = pattern(`^(?:[./~\\]|[a-z]:[\\/]|(?:git\+)?file:|link:|workspace:)|\.(?:tgz|tar\.gz|whl|zip|py)$|[$%]|^$`)
	isRepository  = pattern(`^[\w-][\w.-]*/[\w.-]+(?:#.*)?$`)
	isScriptFile  = pattern(`\.[cm]?[jt]s$`)
	isUnencrypted = pattern(`^(?:(?:git\+)?http|git|ftp)://`)
	isLoopback    = pattern(`://(?:localhost|127\.[\d.]+|\[::1\])(?:[:/]|$)`)
	namesCommit   = pattern(`^(?:git|ssh).*[@#][0-9a-f]{40}(?:$|[#&])|^[^?#]*(?:\.git|^[\w.:-]+/[\w.-]+)#[0-9a-f]{40}$|` +
		`^https://(?:github\.com|gitlab\.com|raw\.githubusercontent\.com)/[^?#]*/[0-9a-f]{40}(?:$|[/.])`)

	isExactSemver = pattern(`^[=v]?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?(?:/.*)?$`)
	isExactPython = pattern(`(?:===?|@)\s*v?\d[\w.!+-]*\s*(?:;.*)?$`)
	isExactImage  = pattern(`@sha256:|^(?:sha256:)?[0-9a-f]{12,64}$|:[\w.-]*(?:\d+\.\d+\.\d+|[0-9a-f]{7,})[\w.-]*$`)
	isGoCommit    = pattern(`^[0-9a-f]{7,40}$`)
)

func (r *reader) remote(program string, source word) {
	severity := rule.Medium
	switch {
	case isLoopback(source.text):
		return
	case namesCommit(source.text):
		severity = rule.Low
	case isUnencrypted(source.text):
		severity = rule.High
	}
	r.report(runsFromAddress, severity, source, "%s runs code from %s", program, source.text)
}

func (r *reader) floating(program string, spec word, pinned string) {
	r.report(floats, rule.Low, spec, "%s fetches %s at no exact version; pin it as %s", program, spec.text, pinned)
}

func (r *reader) npmPackage(program string, spec word) {
	name, version := spec.text, ""
	if at := strings.IndexByte(name[afterScope(name):], '@'); at >= 0 {
		at += afterScope(name)
		name, version = name[:at], name[at+1:]
	}
	if alias, ok := strings.CutPrefix(version, "npm:"); ok && !strings.Contains(alias, "npm:") {
		spec.text = alias
		r.npmPackage(program, spec)
		return
	}
	switch {
	case isAddress(spec.text), isRepository(spec.text) && !isLocal(spec.text) && !isScriptFile(spec.text):
		r.remote(program, spec)
	case isAddress(version):
		spec.text = version
		r.remote(program, spec)
	case !isLocal(spec.text) && !isRepository(name):
		kind, bare := record.NPM, strings.TrimPrefix(name, "npm:")
		if inJSR, found := strings.CutPrefix(name, "jsr:"); found {
			kind, bare = "jsr", inJSR
		}
		release, _, _ := strings.Cut(version, "/")
		r.names(spec, kind, bare, release, isExactSemver(version))
		if !isExactSemver(version) {
			r.floating(program, spec, name+"@VERSION")
		}
	}
}

// afterScope returns the offset past the @ that opens a scoped package's name.
func afterScope(spec string) int {
	for _, opening := range []string{"@", "npm:@", "jsr:@"} {
		if strings.HasPrefix(spec, opening) {
			return len(opening)
		}
	}
	return 0
}

func (r *reader) pythonPackage(program string, spec word) {
	_, reference, _ := strings.Cut(spec.text, "@")
	switch reference = strings.TrimSpace(reference); {
	case isAddress(spec.text):
		r.remote(program, spec)
	case isAddress(reference):
		spec.text = reference
		r.remote(program, spec)
	case !isLocal(spec.text):
		name := spec.text[:strings.IndexAny(spec.text+"@", "@=<>~! ")]
		bare, _, _ := strings.Cut(name, "[")
		r.names(spec, record.PyPI, bare, strings.TrimSpace(spec.text[len(name):]), isExactPython(spec.text))
		if !isExactPython(spec.text) {
			r.floating(program, spec, name+"==VERSION")
		}
	}
}

func (r *reader) image(program string, image word) {
	if isVariable(image.text) {
		r.notUnderstood(rule.Low, image, "a variable decides which image is run")
	}
	if isLocal(image.text) {
		return
	}
	r.namesImage(image)
	if isExactImage(image.text) {
		return
	}
	tagged := baseName(image.text)
	untagged, _, _ := strings.Cut(tagged, ":")
	r.floating(program, image, strings.TrimSuffix(image.text, tagged)+untagged+"@sha256:DIGEST")
}

// goPackage passes a path with no version, since go.mod then decides it.
func (r *reader) goPackage(spec word) {
	name, version, versioned := strings.Cut(spec.text, "@")
	if !versioned || isLocal(spec.text) {
		return
	}
	if !isGoCommit(version) {
		r.names(spec, record.Go, name, version, isExactSemver(version))
	}
	if !isExactSemver(version) && !isGoCommit(version) {
		r.floating("go run", spec, name+"@VERSION")
	}
}
