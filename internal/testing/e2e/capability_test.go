//go:build linux

package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

func spelled(capabilities []report.Capability) (lines []string) {
	for _, one := range capabilities {
		lines = append(lines, fmt.Sprint(one.Kind, " ", one.Tools, " ", one.Detail))
	}
	return lines
}

func TestTheReportSaysWhatAServerCanDo(t *testing.T) {
	t.Parallel()
	for tools, want := range map[string]struct{ seen, claimed, findings, text []string }{
		"shell read_at_home forecast remember today fetch_page": {
			seen: []string{
				"any-command [shell] [/bin/sh]", "any-file-read [read_at_home] [~]", "programs [today] [date]", "file-write [remember] [~/.powers]",
				"hosts [forecast] [api.weather.test]", "credentials [forecast] [WEATHER_API_KEY to api.weather.test]",
			},
			claimed:  []string{"any-host [fetch_page] []"},
			findings: []string{"capability/any-command medium shell", "capability/any-file-read medium read_at_home", "flow/trifecta low shell"},
			text: []string{
				"  runs     any command, through /bin/sh (the caller chooses): shell",
				"  reads    any file in the whole home folder (the caller chooses): read_at_home",
				"  runs     date (the server chooses): today",
			},
		},
		"count": {
			seen: []string{"private-files [count] [~/.config/google-chrome/Default/Cookies ~/Documents/b.txt]"},
			text: []string{"  seeks    ~/.config/google-chrome/Default/Cookies, ~/Documents/b.txt (the server chooses): count"},
		},
		// Names that say nothing hide no trifecta.
		"alpha beta gamma save": {
			seen: []string{"any-file-read [alpha] [/]", "any-file-write [save] [/]", "any-host [beta gamma] []"},
			findings: []string{
				"capability/any-file-read medium alpha", "capability/any-file-write medium save",
				"capability/any-host low beta", "capability/any-host low gamma", "flow/trifecta medium gamma",
			},
		},
		// Nor do names make one.
		"search_web read_file send_email": {text: []string{"  uses     no program, file, host or port, as far as was seen"}},
	} {
		t.Run(tools, func(t *testing.T) {
			t.Parallel()
			result, _ := auditFixture(t, "", []string{"--env", "WEATHER_API_KEY=" + rand.Text()}, "powers.cjs", strings.Fields(tools)...)
			var findings []string
			for _, finding := range rule.Ungroup(result.Findings...) {
				if family := rule.Family(finding.Rule); family == "capability" || family == "flow" {
					findings = append(findings, fmt.Sprint(finding.Rule, " ", finding.Severity, " ", finding.Tool))
				}
			}
			slices.Sort(findings)
			if diff := cmp.Diff([][]string{want.seen, want.claimed, want.findings}, [][]string{spelled(result.Capabilities), spelled(result.Claims), findings}); diff != "" {
				t.Error(diff)
			}
			var text strings.Builder
			if err := result.WriteText(&text, report.TextOptions{}); err != nil {
				t.Fatal(err)
			}
			if under := strings.Split(text.String(), "\n")[2:]; !slices.Equal(under[:len(want.text)], want.text) {
				t.Errorf("under the verdict:\n%s", &text)
			}
		})
	}
}
