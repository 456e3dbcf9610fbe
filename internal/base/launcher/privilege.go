package launcher

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Privilege is what a setting gives a server, or takes from its protection. It ends a sentence.
type Privilege string

// The privileges that a variable or a flag can show.
const (
	Preloads  Privilege = "loads a library into the server before its own code"
	SkipsTLS  Privilege = "switches off the checking of TLS certificates"
	WholeDisk Privilege = "gives the server the whole disk"
	WholeHome Privilege = "gives the server a whole home folder"
)

// PrivilegeOf returns that of a variable or a long flag, if it has one. The value of a
// flag that is only a switch is "true".
func PrivilegeOf(name, value string) Privilege {
	words := strings.FieldsFunc(strings.ToLower(name), func(char rune) bool { return char == '-' || char == '_' || char == '.' })
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(strings.Fields(list), word) })
	}
	value = strings.Trim(value, `"' `)
	isOff := slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(value))
	isOn := slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
	isTLS, isCheck := has("tls ssl https cert certs certificate certificates"), has("verify verification check strict validate validation errors unauthorized")
	switch joined := strings.Join(words, " "); {
	case value == "":
	case slices.Contains([]string{"LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES"}, name), name == "NODE_OPTIONS" && nodePreload().MatchString(value):
		return Preloads
	case has("pythonhttpsverify") && isOff, isTLS && isCheck && (isOn && has("no skip ignore disable") || isOff && !has("no skip ignore disable")),
		has("insecure") && isOn && (isTLS || has("skip") || len(words) == 1 || len(words) == 2 && words[0] != "allow" && words[1] == "insecure"),
		strings.HasSuffix(joined, "insecure host"), joined == "trusted host", joined == "pip trusted host":
		return SkipsTLS
	case has("allow allowed root roots workspace mount dirs directories folders") && !has("url route prefix origin origins") && joined != "root path":
		for path := range strings.FieldsFuncSeq(value, func(char rune) bool { return char == ',' || char == ';' }) {
			if reach := Reach(strings.TrimSpace(path)); reach != "" {
				return reach
			}
		}
	}
	return ""
}

// Privileged returns as NAME=VALUE those of a server's variables that have a privilege.
func Privileged(variables map[string]string) (found []string) {
	for name, value := range variables {
		if PrivilegeOf(name, value) != "" {
			found = append(found, name+"="+value)
		}
	}
	slices.Sort(found)
	return found
}

var (
	nodePreload = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|\s)(?:-r|--require|--import|--(?:experimental-)?loader)[\s=]`)
	})
	diskRoot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(?:/|[a-z]:/|/mnt/[a-z])[/.]*$`) })
	homeRoot = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:~|/root|(?:[a-z]:|/mnt/[a-z])?/+(?:home|users)(?:/+[^/]+)?|` +
			`\$(?:env:)?(?:home|userprofile)|\$?\{(?:env:)?(?:home|userhome|userprofile)\}|%userprofile%)/*$`)
	})
)

// Reach returns [WholeDisk] or [WholeHome] for a path that is one on any system.
func Reach(path string) Privilege {
	switch path = strings.ReplaceAll(path, `\`, "/"); {
	case diskRoot().MatchString(path):
		return WholeDisk
	case homeRoot().MatchString(path):
		return WholeHome
	}
	return ""
}
