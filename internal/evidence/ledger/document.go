package ledger

import (
	"fmt"
	"slices"
)

// Document is a report as its reader has it, outside the ledger.
type Document struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Event is the last that issued it, and Later counts the reports that were issued after that.
	Event int64 `json:"event"`
	Later int   `json:"laterReports"`
}

// ReadDocument hashes a report's file.
func ReadDocument(path string) (Document, error) {
	digest, err := digestFile(path)
	return Document{Name: path, Digest: digest}, err
}

// matchDocuments notes which of the verifier's documents an event issues.
func (v *verifier) matchDocuments(issued *Event) {
	for index := range v.result.Documents {
		document := &v.result.Documents[index]
		if document.Later++; slices.ContainsFunc(issued.Artifacts, func(artifact Artifact) bool { return artifact.Digest == document.Digest }) {
			document.Event, document.Later = issued.Index, 0
		}
	}
}

func (v *verifier) checkDocuments() error {
	for _, document := range v.result.Documents {
		if document.Event == 0 {
			return &Fault{Problem: fmt.Sprintf("%s is not a report that this ledger records: it was changed, saved again by another program, or is another ledger's", document.Name)}
		}
	}
	return nil
}
