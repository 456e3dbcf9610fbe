//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// auditShop audits some tools of testdata/depth.cjs, and saves the record.
func auditShop(t *testing.T, tools string, flags ...string) (outcome testenv.Outcome, record string) {
	t.Helper()
	record = filepath.Join(t.TempDir(), "record.json")
	command := testenv.Command(t, slices.Concat([]string{"audit", "--json", "--stall-timeout", "1s", "--record", record}, flags,
		[]string{"--", testenv.Program(t, "node"), "shop.cjs", tools})...)
	if err := os.WriteFile(filepath.Join(command.Dir, "shop.cjs"), []byte(readFile(t, "testdata/depth.cjs")), 0o644); err != nil {
		t.Fatal(err)
	}
	return testenv.Finish(t, command), record
}

func item(result *report.Report, id string) report.Item {
	return result.Scorecard.Items[slices.IndexFunc(result.Scorecard.Items, func(item report.Item) bool { return item.ID == id })]
}

func TestServerThatRefusesEveryCallIsIncomplete(t *testing.T) {
	t.Parallel()
	outcome, record := auditShop(t, "get_order,get_invoice")
	result := outcome.Report(t)
	if outcome.Status != 1 || result.Verdict.Result != report.Incomplete || result.Scorecard.Grade != "" {
		t.Errorf("status %d, verdict %+v, grade %q", outcome.Status, result.Verdict, result.Scorecard.Grade)
	}
	for _, tool := range result.Tools {
		if tool.Depth != report.ToolFailed || tool.Cause != report.CauseNeedsCredential {
			t.Errorf("%+v", tool)
		}
	}
	for _, id := range []string{"ab-001830", "ab-001844", "ab-001847", "ab-001848", "ab-001849", "ab-001850"} {
		if found := item(result, id); found.Status != report.ItemSkip {
			t.Errorf("%+v", found)
		}
	}
	if found := item(result, "ab-001841"); found.Status != report.ItemFail || !strings.Contains(found.Reason, "get_invoice") {
		t.Errorf("an error without isError: %+v", found)
	}

	for _, format := range []string{"text", "markdown", "html", "sarif", "junit"} {
		text := testenv.Run(t, "audit", "--file", record, "--format", format).Stdout
		for _, want := range []string{"0 of 2 tools exercised", "needs-credential", "--env SHOP_API_KEY"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, text)
			}
		}
	}

	lenient := testenv.Run(t, "audit", "--file", record, "--min-exercised", "0")
	if lenient.Status != 0 || !strings.Contains(lenient.Stdout, "behaviour was not observed") {
		t.Errorf("with no minimum: status %d\n%s", lenient.Status, lenient.Stdout)
	}
	settings := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(settings, []byte("targets:\n  shop: {file: "+record+", minExercised: 0, require: [behavior]}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if required := testenv.Run(t, "audit", "--settings", settings, "--target", "shop"); required.Status != 1 || !strings.Contains(required.Stdout, "behavior is required") {
		t.Errorf("with behavior required: status %d\n%s%s", required.Status, required.Stdout, required.Stderr)
	}
}

func TestDepthOfEachTool(t *testing.T) {
	t.Parallel()
	outcome, record := auditShop(t, "get_price,get_parcel,get_order,list_bids")
	result := outcome.Report(t)
	var depths []report.ToolDepth
	for _, tool := range result.Tools {
		depths = append(depths, tool.Depth)
	}
	if diff := cmp.Diff([]report.ToolDepth{report.ToolSucceeded, report.ToolReached, report.ToolFailed, report.ToolSucceeded}, depths); diff != "" {
		t.Error(diff)
	}
	if want := (report.Depth{Tools: 4, Allowed: 4, Exercised: 3, Succeeded: 2, MinExercised: 50, Functions: result.Depth.Functions}); result.Depth != want || outcome.Status != 0 {
		t.Errorf("status %d, depth %+v", outcome.Status, result.Depth)
	}
	for _, id := range []string{"ab-001841", "ab-001847", "ab-001850"} {
		if found := item(result, id); found.Status != report.ItemPass {
			t.Errorf("%+v", found)
		}
	}
	for percent, want := range map[string]int{"75": 0, "76%": 1} {
		if status := testenv.Run(t, "audit", "--file", record, "--min-exercised", percent).Status; status != want {
			t.Errorf("--min-exercised %s: status %d", percent, status)
		}
	}
}

func TestHeadlineSaysWhatAnUnwatchedPassCovers(t *testing.T) {
	t.Parallel()
	outcome, _ := auditShop(t, "get_order", "--no-sandbox")
	if verdict := outcome.Report(t).Verdict; verdict.Result != report.Pass || !strings.Contains(verdict.Scope, "behaviour was not observed") {
		t.Errorf("%+v", verdict)
	}
}

func TestPoisonedServerGetsAnF(t *testing.T) {
	t.Parallel()
	outcome, _ := auditShop(t, "get_recipe", "--no-sandbox")
	if card := outcome.Report(t).Scorecard; outcome.Status != 2 || card.Grade != "F" || !card.Capped {
		t.Errorf("status %d, grade %q", outcome.Status, card.Grade)
	}
}

func TestCountWithNoBoundFailsItsItem(t *testing.T) {
	t.Parallel()
	outcome, _ := auditShop(t, "list_lots", "--no-sandbox")
	if found := item(outcome.Report(t), "ab-001850"); found.Status != report.ItemFail || outcome.Status != 0 {
		t.Errorf("status %d, %+v", outcome.Status, found)
	}
}

func TestPromisingLessEarnsNoLowerSeverity(t *testing.T) {
	t.Parallel()
	outcome, _ := auditShop(t, "read_diary,read_memo")
	severities := map[string]rule.Severity{}
	for _, finding := range rule.Ungroup(outcome.Report(t).Findings...) {
		if finding.Rule == "behavior/path-escape" {
			severities[finding.Tool] = finding.Severity
		}
	}
	if diff := cmp.Diff(map[string]rule.Severity{"read_diary": rule.High, "read_memo": rule.High}, severities); diff != "" {
		t.Error(diff)
	}
}
