package inventory

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
)

// readArchive reads a bundle's manifest, and unpacks nothing.
func (r *reader) readArchive(from source) {
	root, err := parseManifest(from.file, r.limits)
	if err != nil {
		r.failWith(from.file, err)
		return
	}
	first := len(r.Servers)
	r.readManifest(from, root, true)
	hash := sha256.New()
	if file, err := os.Open(from.file); err == nil {
		defer file.Close()
		_, _ = io.Copy(hash, file) // a wrong digest only has the bundle checked again
	}
	for _, server := range r.Servers[first:] {
		server.Digest = fmt.Sprintf("%x", hash.Sum(nil))
	}
}

func parseManifest(path string, limits limit.Limits) (*document.Node, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("it is not a zip archive, or it is cut short")
	}
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	manifests := slices.DeleteFunc(slices.Clone(archive.File), func(file *zip.File) bool {
		return strings.TrimPrefix(file.Name, "./") != "manifest.json"
	})
	if len(manifests) != 1 {
		return nil, fmt.Errorf("a bundle has one manifest.json at its top, and this has %d", len(manifests))
	}
	content, err := manifests[0].Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	text, err := files.ReadAll(content, min(limits.FileBytes, limits.MessageBytes))
	if err != nil {
		return nil, fmt.Errorf("manifest.json: %w", err)
	}
	return document.Parse("manifest.json", text, limits.Depth)
}

func isManifest(root *document.Node) bool {
	return root.Get("server").Get("mcp_config") != nil || root.Get("server") != nil && root.Get("manifest_version", "dxt_version") != nil
}

// uvLaunch returns the launch line of a bundle that leaves it to its host to run uv, or nil.
func uvLaunch(server *document.Node) *document.Node {
	script := server.Get("entry_point")
	if !server.Get("type").Says("uv") || !script.Is(document.String) {
		return nil
	}
	command := &document.Node{Kind: document.List, Key: "command", Line: script.Line}
	for _, word := range []string{"uv", "run", "--directory", "${__dirname}", script.Text} {
		command.Children = append(command.Children, &document.Node{Kind: document.String, Text: word, Line: script.Line})
	}
	return &document.Node{Kind: document.Map, Line: server.Line, Children: append(server.Get("mcp_config").Members(), command)}
}

// readManifest makes an entry of a bundle's launch line, and one of each
// system's own. Only the one that this system would use can be started.
func (r *reader) readManifest(from source, root *document.Node, archived bool) {
	name, launch := cmp.Or(root.Get("name").Scalar(), filepath.Base(from.file)), root.Get("server").Get("mcp_config")
	if launch.Get("command") == nil {
		launch = cmp.Or(uvLaunch(root.Get("server")), launch)
	}
	if !launch.Is(document.Map) {
		r.fail(from.file, cmp.Or(root.Get("server"), root).Line, name, "the manifest has no server.mcp_config, so its command is not known")
		return
	}
	add := func(name string, entry *document.Node, used bool) {
		server := r.readEntry(from, name, entry)
		if server == nil {
			return
		}
		if server.Client == Unknown {
			server.Client = Bundle
		}
		server.root, _ = filepath.Abs(filepath.Dir(from.file))
		server.archived, server.forms, server.inputs = archived, nil, readInputs(root.Get("user_config"))
		if !used {
			server.Note = "this system does not use that launch line"
		}
	}
	overrides, platform := launch.Get("platform_overrides"), strings.Replace(runtime.GOOS, "windows", "win32", 1)
	add(name, launch, overrides.Get(platform) == nil)
	for _, override := range overrides.Members() {
		merged := &document.Node{Kind: document.Map, Line: override.Line}
		for _, member := range slices.Concat(launch.Children, override.Members()) {
			if winner := cmp.Or(override.Get(member.Key), member); winner == member {
				merged.Children = append(merged.Children, member)
			}
		}
		add(name+"#"+override.Key, merged, override.Key == platform)
	}
}

// Unpack returns the entry as it is once installed, and a function that removes
// what was unpacked for it.
func (s *Server) Unpack(limits limit.Limits) (installed *Server, remove func(), err error) {
	if !s.archived {
		return s, func() {}, nil
	}
	archive, err := zip.OpenReader(s.File)
	if err != nil {
		return nil, nil, err
	}
	defer archive.Close()
	// The zip reader refuses a file that is longer than it claims.
	room := uint64(limits.OrDefault().FileBytes)
	for _, file := range archive.File {
		if file.UncompressedSize64 > room {
			return nil, nil, limit.Exceeded(limit.FileFlag, "unpacked, the bundle is larger than the limit of %s", limit.Size(limits.OrDefault().FileBytes))
		}
		room -= file.UncompressedSize64
	}
	scratch, err := files.NewScratch()
	if err != nil {
		return nil, nil, err
	}
	folder := scratch.Path
	remove = func() { _ = scratch.Remove() } // a later run tries again
	// CopyFS writes nothing outside the folder, and refuses an archive's links.
	if err := os.CopyFS(folder, archive); err != nil {
		remove()
		return nil, nil, fmt.Errorf("cannot unpack the bundle: %s", strings.ReplaceAll(err.Error(), folder, "."))
	}
	unpacked := *s
	unpacked.root, unpacked.dir, unpacked.archived = folder, folder, false
	return &unpacked, remove, nil
}
