package packages

import (
	"regexp"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/mcpwitness/mcpwitness/record"
)

// requirement is a line of PEP 508, less its versions: what is installed decides those.
type requirement struct {
	name, marker string
	extras       []string
}

func parseRequirement(line string) (need requirement) {
	line, _, _ = strings.Cut(line, " #")
	line, need.marker, _ = strings.Cut(strings.TrimSpace(line), ";")
	end := strings.IndexAny(line+" ", " \t[(<>=!~@")
	need.name = record.NormalName(record.PyPI, line[:end])
	if list, found := strings.CutPrefix(strings.TrimSpace(line[end:]), "["); found {
		list, _, _ = strings.Cut(list, "]")
		for extra := range strings.SplitSeq(list, ",") {
			need.extras = append(need.extras, record.NormalName(record.PyPI, strings.TrimSpace(extra)))
		}
	}
	return need
}

var markerToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w.]+)\s*([<>=!~]+|not\s+in|in)\s*["']([^"']*)["']|[()]|\b(?:and|or)\b`)
})

// holds evaluates an environment marker. What it cannot tell counts as true, so that
// a package is listed rather than missed.
func holds(marker, python, extra string) bool {
	if marker == "" {
		return true
	}
	// A group is true if a finished run of "and" was, or the present one is.
	type group struct{ finished, present bool }
	open := []group{{present: true}}
	for _, token := range markerToken().FindAllStringSubmatch(marker, -1) {
		switch top := &open[len(open)-1]; {
		case token[0] == "(":
			open = append(open, group{present: true})
		case token[0] == ")" && len(open) > 1:
			open = open[:len(open)-1]
			open[len(open)-1].present = open[len(open)-1].present && (top.finished || top.present)
		case token[0] == "or":
			*top = group{finished: top.finished || top.present, present: true}
		case token[1] != "":
			top.present = top.present && compares(token[1], token[2], token[3], python, extra)
		}
	}
	return open[0].finished || open[0].present
}

func compares(variable, operator, value, python, extra string) bool {
	var order int
	switch system := strings.Replace(runtime.GOOS, "windows", "win32", 1); {
	case variable == "extra":
		order = strings.Compare(extra, record.NormalName(record.PyPI, value))
	case variable == "sys_platform":
		order = strings.Compare(system, value)
	case variable == "platform_system":
		order = strings.Compare(runtime.GOOS, strings.ToLower(value))
	case strings.HasPrefix(value, "3.") && strings.Count(value, ".") == 1 && python != "" &&
		(variable == "python_version" || variable == "python_full_version" && (operator == "<" || operator == ">=")):
		order = semver.Compare("v"+python, "v"+value)
	default:
		return true
	}
	result, known := map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[operator]
	return result || !known
}
