package ledger

import (
	"golang.org/x/mod/sumdb/tlog"
)

// tree holds a log's RFC 6962 hashes in memory, at 64 bytes an event.
type tree struct {
	size   int64
	hashes []tlog.Hash
}

func (t *tree) add(leaf tlog.Hash) {
	added, _ := tlog.StoredHashesForRecordHash(t.size, leaf, t) // only ReadHashes could fail
	t.hashes = append(t.hashes, added...)
	t.size++
}

// root returns the hash of the first size events, which must all be there.
func (t *tree) root(size int64) tlog.Hash {
	root, _ := tlog.TreeHash(size, t) // only ReadHashes could fail
	return root
}

// ReadHashes implements [tlog.HashReader].
func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for at, index := range indexes {
		hashes[at] = t.hashes[index]
	}
	return hashes, nil
}

// holds reports whether the log starts with the events that a checkpoint signs.
func (t *tree) holds(checkpoint *Checkpoint) bool {
	return checkpoint.Size <= t.size && t.root(checkpoint.Size) == checkpoint.Root
}
