package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// VerificationFormat names the JSON form of a [Verification].
const VerificationFormat = "mcpwitness.verification/1"

// Trust is what a verifier brings from outside the ledger. Whatever is given
// must be borne out.
type Trust struct {
	// Keys are those that may have signed the ledger.
	Keys []PublicKey
	// Anchors must each have countersigned a checkpoint.
	Anchors []PublicKey
	// Roots must vouch for at least one timestamp.
	Roots *x509.CertPool
	// Earlier holds checkpoints that the log must extend.
	Earlier []Earlier
	// Documents must each be a report that the ledger records.
	Documents []Document
	// Rules, if set, sees each event and returns a [Fault] for one that is out of place.
	Rules func(*Event) error
}

// Earlier is a checkpoint that was kept outside the ledger.
type Earlier struct {
	Name string
	Note []byte
}

// ReadEarlier reads a checkpoint that may have been through a shell or a mail.
func ReadEarlier(path string) (Earlier, error) {
	text, err := files.ReadSmall(path, 4*LongestNote)
	if err != nil {
		return Earlier{}, err
	}
	var note []byte
	for line := range strings.Lines(strings.TrimSpace(text)) {
		note = append(note, strings.TrimSpace(line)+"\n"...)
	}
	if !bytes.HasPrefix(note, []byte(Identity{}.Origin())) || !bytes.Contains(note, []byte("\n\n— ")) {
		return Earlier{}, fmt.Errorf("%s is not a checkpoint; give a file that ledger checkpoint -o wrote", path)
	}
	return Earlier{Name: path, Note: note}, nil
}

// Verdict is the outcome of a verification.
type Verdict string

// The verdicts.
const (
	Verified Verdict = "verified"
	// Broken means that the ledger is not what was signed, or not what the
	// verifier was told to expect.
	Broken Verdict = "broken"
	// Unsigned means that nothing is wrong with what was signed, but that some
	// or all of the log was not.
	Unsigned Verdict = "unsigned"
)

// Verification says what was established.
type Verification struct {
	Format  string  `json:"format"`
	Verdict Verdict `json:"verdict"`
	// Fault is the first thing wrong. If there is one, rely on nothing else here.
	Fault  *Fault `json:"fault,omitempty"`
	Origin string `json:"origin,omitempty"`
	Root   string `json:"root,omitempty"`
	Key    string `json:"key,omitempty"`
	// KeyTrusted is set if Key is one that the verifier supplied.
	KeyTrusted        bool      `json:"keyTrusted"`
	Counts            Counts    `json:"counts"`
	Timestamps        []Witness `json:"timestamps"`
	Countersignatures []Witness `json:"countersignatures"`
	// Extends holds the sizes of the earlier checkpoints that the log extends.
	Extends []int64 `json:"extends"`
	// Documents are those that the verifier gave.
	Documents []Document `json:"documents,omitempty"`
	// Strays lists what lies in the folder but is not evidence.
	Strays []string `json:"strays"`
}

// Verify checks a ledger's folder or its export, offline. An error means that
// it could not be read; what is wrong with it is in the result.
func Verify(ctx context.Context, path string, trust Trust) (*Verification, error) {
	stored, err := openStore(ctx, path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	result, err := verify(ctx, stored, trust)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func verify(ctx context.Context, stored store, trust Trust) (*Verification, error) {
	check := newVerifier(stored, trust)
	err := check.history(ctx)
	if err == nil {
		err = cmp.Or(check.container(), check.expectations(), check.checkDocuments())
	}
	result := check.result
	result.Counts = check.order.counts
	if fault, isFault := errors.AsType[*Fault](err); isFault {
		result.Verdict, result.Fault = Broken, fault
	} else if err != nil {
		return nil, err
	} else if result.Fault = check.unsigned(); result.Fault != nil {
		result.Verdict = Unsigned
	}
	return result, nil
}

type verifier struct {
	stored store
	trust  Trust
	result *Verification

	identity   Identity
	tree       tree
	order      order
	checkpoint *Checkpoint
	// agreed is the size of the largest checkpoint found to match so far.
	agreed     int64
	unfinished bool
	// files holds the size of each artifact that was checked, by path.
	files map[string]int64
	// distrust is why the last timestamp did not lead to the verifier's roots.
	distrust error
}

func newVerifier(stored store, trust Trust) *verifier {
	return &verifier{
		stored: stored, trust: trust, files: map[string]int64{},
		order: order{phases: map[string]bool{}, runs: map[string]Outcome{}},
		result: &Verification{
			Format: VerificationFormat, Verdict: Verified,
			Timestamps: []Witness{}, Countersignatures: []Witness{}, Extends: []int64{}, Strays: []string{},
			Documents: slices.Clone(trust.Documents),
		},
	}
}

// history checks every event and artifact, and the checkpoint if there is one.
func (v *verifier) history(ctx context.Context) error {
	log, err := v.stored.open(logName)
	if errors.Is(err, fs.ErrNotExist) {
		return Faultf(0, "it is missing, with all of %s", logName)
	} else if err != nil {
		return err
	}
	defer log.Close()
	v.unfinished, err = readLog(log, func(event *Event) error {
		return cmp.Or(v.event(event), context.Cause(ctx))
	})
	if err != nil {
		return err
	}
	if v.tree.size == 0 {
		return Faultf(0, "it is cut short or missing")
	}
	switch v.checkpoint, err = v.identity.readCheckpoint(v.stored); {
	case err != nil:
		return err
	case v.checkpoint == nil && v.agreed > 0:
		return Faultf(v.agreed, "no checkpoint covers it: the ledger had one, and it is missing")
	case v.checkpoint == nil:
		return nil
	case v.checkpoint.Size > v.tree.size:
		return cutShort(v.tree.size, v.checkpoint.Size)
	case !v.tree.holds(v.checkpoint):
		return v.rewritten(v.checkpoint, "the checkpoint")
	}
	v.result.Root = v.checkpoint.Root.String()
	return nil
}

func (v *verifier) event(event *Event) (err error) {
	if event.Index == 0 {
		if v.identity, err = identify(event); err != nil {
			return err
		}
		v.result.Origin, v.result.Key = v.identity.Origin(), v.identity.Key.String()
	}
	v.tree.add(event.leaf())
	for _, artifact := range event.Artifacts {
		path, _ := artifact.path() // parseLine has checked it
		if size, checked := v.files[path]; checked && size == artifact.Size {
			continue
		}
		if err := copyArtifact(io.Discard, v.stored, artifact); err != nil {
			if fault, isFault := errors.AsType[*Fault](err); isFault {
				fault.Event = &event.Index
			}
			return err
		}
		v.files[path] = artifact.Size
	}
	if err = v.order.apply(event); err == nil && event.Kind == KindWitnessed {
		err = Apply(event, v.witnessed)
	}
	if event.Kind == KindIssued {
		v.matchDocuments(event)
	}
	if err == nil && v.trust.Rules != nil {
		err = v.trust.Rules(event)
	}
	v.order.counts.Events, v.order.counts.Artifacts = v.tree.size, len(v.files)
	return err
}

// rewritten is the fault of a log whose hashes were all redone. Only a range can
// be blamed then.
func (v *verifier) rewritten(checkpoint *Checkpoint, name string) *Fault {
	// The first event is vouched for by the checkpoint's origin.
	first := int64(1)
	if v.agreed < checkpoint.Size {
		first = max(first, v.agreed)
	}
	return Faultf(first, "the history was rewritten at or after this event: the first %d events are not those that %s signs", checkpoint.Size, name)
}

// strays lists the files that no event names.
func (v *verifier) strays() []string {
	return slices.DeleteFunc(v.stored.names(), func(name string) bool {
		_, named := v.files[name]
		return named || name == logName || name == checkpointName || (name == ".lock" || name == files.WindowsLock) && runtime.GOOS == "windows"
	})
}

// container allows strays in a folder, where a crash or a file manager leaves
// them, and nothing extra in an export.
func (v *verifier) container() error {
	strays := v.strays()
	if _, exported := v.stored.(*export); exported && len(strays) > 0 {
		return &Fault{Problem: "the archive holds files that no event names: " + display.List(strays, 3)}
	}
	v.result.Strays = append(v.result.Strays, slices.DeleteFunc(strays, func(name string) bool { return name == attributesName })...)
	return v.stored.checkFraming()
}

// expectations holds the ledger to what the verifier brought.
func (v *verifier) expectations() error {
	v.result.KeyTrusted = slices.ContainsFunc(v.trust.Keys, func(key PublicKey) bool { return key.String() == v.result.Key })
	if len(v.trust.Keys) > 0 && !v.result.KeyTrusted {
		return Faultf(0, "the ledger's key is %s, which is not one that you gave", v.result.Key)
	}
	// Whoever rewrote the log could put matching checkpoints in it as well.
	v.agreed = 0
	for _, earlier := range v.trust.Earlier {
		if err := v.extends(earlier); err != nil {
			return err
		}
	}
	for _, anchor := range v.trust.Anchors {
		if !slices.ContainsFunc(v.result.Countersignatures, func(witness Witness) bool { return witness.By == anchor.String() }) {
			return &Fault{Problem: fmt.Sprintf("no checkpoint is countersigned by %s", anchor)}
		}
	}
	switch {
	case v.trust.Roots == nil || slices.ContainsFunc(v.result.Timestamps, func(witness Witness) bool { return witness.Trusted }):
		return nil
	case v.distrust == nil:
		return &Fault{Problem: "you gave roots for timestamps, and the ledger holds no timestamp"}
	}
	return &Fault{Problem: fmt.Sprintf("no timestamp leads to a root that you gave: %v", v.distrust)}
}

func (v *verifier) extends(earlier Earlier) error {
	checkpoint, err := v.identity.OpenCheckpoint(earlier.Note, v.trust.Anchors...)
	switch {
	case err != nil:
		return Faultf(0, "the ledger does not match %s: %v", earlier.Name, err)
	case checkpoint.Size > v.tree.size:
		return Faultf(v.tree.size, "it is missing: %s signs %d events and the log holds %d", earlier.Name, checkpoint.Size, v.tree.size)
	case !v.tree.holds(checkpoint):
		return v.rewritten(checkpoint, earlier.Name)
	}
	v.agreed = max(v.agreed, checkpoint.Size)
	v.result.Extends = append(v.result.Extends, checkpoint.Size)
	for _, anchor := range checkpoint.Signers[1:] {
		if witness := (Witness{Events: checkpoint.Size, By: anchor.String(), Trusted: true}); !slices.Contains(v.result.Countersignatures, witness) {
			v.result.Countersignatures = append(v.result.Countersignatures, witness)
		}
	}
	return nil
}

// unsigned names the first event that no checkpoint covers, if there is one.
func (v *verifier) unsigned() *Fault {
	switch {
	case v.checkpoint == nil:
		return Faultf(0, "there is no checkpoint, so nothing is signed and any event could have been changed")
	case v.checkpoint.Size < v.tree.size:
		return Faultf(v.checkpoint.Size, "the checkpoint ends before it, so anyone could have written the last %s", display.Count(int(v.tree.size-v.checkpoint.Size), "event"))
	case v.unfinished:
		return Faultf(v.tree.size, "it is an unfinished write that follows the checkpoint")
	}
	return nil
}
