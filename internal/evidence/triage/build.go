package triage

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
)

// SameBuild reports whether two digests name one build. Either may be cut short, as a commit is.
func SameBuild(a, b string) bool {
	const shortest = 7
	bare := func(digest string) string { return strings.ToLower(strings.TrimPrefix(digest, "sha256:")) }
	x, y := bare(a), bare(b)
	isHex := min(len(x), len(y)) >= shortest && strings.Trim(x+y, "0123456789abcdef") == ""
	return a != "" && a == b || isHex && (strings.HasPrefix(x, y) || strings.HasPrefix(y, x))
}

// wholeDigest matches a commit, a hash after its algorithm's name, and a package's integrity string.
var wholeDigest = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[[:xdigit:]]{7,128}|sha(?:256|384|512):[[:xdigit:]]{64,128}|(?:sha\d+-|h1:)[A-Za-z0-9+/]{27,}=*)$`)
})

// Stated fills in a move that rests on a person's word. A digest that the ledger knows, whole or
// as it is printed, stands for that build.
func (b *Board) Stated(finding *Finding, move Move) (Move, error) {
	digest := move.Target.Digest
	if digest == "" {
		return move, nil
	}
	known := []ledger.Target{finding.audited()}
	for _, run := range b.finished {
		known = append(known, run.Completed.Target)
	}
	for _, other := range b.Findings {
		for _, entry := range other.History {
			known = append(known, entry.Target)
		}
	}
	if at := slices.IndexFunc(known, func(build ledger.Target) bool { return SameBuild(build.Digest, digest) }); at >= 0 {
		move.Target = known[at]
	} else if move.Target.Of = "stated"; !wholeDigest().MatchString(digest) {
		return move, fmt.Errorf("%q is neither a commit, a whole digest nor the start of one in this ledger; ledger log shows each run's", digest)
	}
	return move, b.checkFix(finding, move)
}

// checkFix refuses an absence from a latest build that is the audited one: that is a miss, and no
// fix. A catalog's fingerprint is let through, since a fix need not change it.
func (b *Board) checkFix(finding *Finding, move Move) error {
	if move.Build == Latest && move.Outcome == Absent && move.Target.Of != "catalog" && b.IsAudited(finding, move.Target) {
		return fmt.Errorf("%s is the audited release, so missing %s there shows no fix; test the build that has the fix", move.Target, finding.ID)
	}
	return nil
}

// IsAudited reports whether a build is the one that a finding was made on. One that was written by
// hand may name none, and any that the ledger examined could then be it.
func (b *Board) IsAudited(finding *Finding, build ledger.Target) bool {
	if audited := finding.audited(); audited.Digest != "" {
		return SameBuild(audited.Digest, build.Digest)
	}
	return slices.ContainsFunc(b.finished, func(run *Run) bool { return !run.ForStage() && SameBuild(run.Completed.Target.Digest, build.Digest) })
}

// Retested returns the retest of a build, or nil.
func (f *Finding) Retested(build Build) *Entry { return f.last(Retest, build) }
