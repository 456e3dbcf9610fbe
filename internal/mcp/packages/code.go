package packages

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/record"
)

// The names of the parts that are no release.
const (
	programPart = "program"
	treePart    = "working tree"
)

// CodeOf takes the digest of what a command runs from this machine's files. It returns nil if
// those cannot be found, as for a launcher that has yet to download them.
func CodeOf(command Command) *record.Code {
	if IsSelf(command) {
		return nil
	}
	closure := Read(command)
	if len(closure.Packages) == 0 {
		if program := programOf(command); program != "" {
			closure.add(Package{Path: program})
		}
	}
	return closure.Code()
}

// IsSelf reports whether a command is mcpwitness itself, standing in for a server as mock does.
func IsSelf(command Command) bool {
	program, _ := spawn.FindProgram(command.Args[0], command.Dir) // what is not found is not us
	self, _ := os.Executable()
	return files.Same(program, self)
}

// programOf returns the one file that a command runs, if it belongs to no package.
func programOf(command Command) string {
	switch launcher.Of(command.Args[0]).Kind {
	case launcher.Unknown:
		program, _ := spawn.FindProgram(command.Args[0], command.Dir) // starting it will say what is wrong
		return realPath(program)
	case launcher.Runtime, launcher.Shell:
		for _, arg := range command.Args[1:] {
			if slices.Contains([]string{".jar", ".dll", ".rb", ".sh"}, filepath.Ext(arg)) && isFile(command.path(arg)) {
				return realPath(command.path(arg))
			}
		}
	default:
	}
	return ""
}

// Code takes the digest of the closure's files. It is nil for an empty closure.
func (c *Closure) Code() *record.Code {
	if len(c.Packages) == 0 {
		return nil
	}
	code := &record.Code{Platform: runtime.GOOS + "/" + runtime.GOARCH, Parts: map[string]string{}}
	own := c.Packages[0]
	switch code.Own, code.WorkingTree = own.Name+"@"+own.Version, own.Local; {
	case own.Kind == record.Go || own.Kind == "":
		code.Own, code.WorkingTree = programPart, strings.HasPrefix(c.text(own.Path, 2), "#!") || isSource(own.Path) || isBuiltHere(own.Path)
	case own.Local:
		code.Own = treePart
	}
	digests := c.digests()
	// How many copies of a release there are depends on the package manager.
	copies := map[string][]string{code.Own: {digests[0]}}
	for index, one := range c.Packages {
		if name := one.Name + "@" + one.Version; index > 0 && one.Path != "" {
			copies[name] = append(copies[name], digests[index])
		}
	}
	all := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(copies)) {
		code.Parts[name] = strings.Join(slices.Compact(slices.Sorted(slices.Values(copies[name]))), " ")
		fmt.Fprintf(all, "%q %s\n", name, code.Parts[name])
	}
	code.Digest = fmt.Sprintf("sha256:%x", all.Sum(nil))
	return code
}

// isBuiltHere reports whether a program lies in the project that it is built from.
func isBuiltHere(program string) bool {
	return nearest(filepath.Dir(program), func(folder string) bool {
		return isFile(filepath.Join(folder, "go.mod")) || isFile(filepath.Join(folder, "Cargo.toml")) || isFile(filepath.Join(folder, "pom.xml"))
	}) != ""
}

func isSource(path string) bool {
	return isJavaScript(path) || slices.Contains([]string{".py", ".jsx", ".tsx", ".wasm", ".rb", ".sh"}, filepath.Ext(path))
}

// isPinned reports whether a file counts as one of a package's. A project also holds reports and
// the lock itself, and some servers keep their data beside their code.
func (p Package) isPinned(path string) bool {
	if p.Local {
		return path == p.Path || isSource(path)
	}
	extension, _, _ := strings.Cut(filepath.Ext(path), "-") // a database's -wal and -journal
	return !slices.Contains([]string{".jsonl", ".ndjson", ".log", ".db", ".sqlite", ".sqlite3", ".DS_Store"}, extension)
}

// pinnedFile is one file of a package, with the digest of its content.
type pinnedFile struct {
	path string
	sum  [sha256.Size]byte
}

// digests returns one for each package, of the names and the contents of its files, wherever it lies.
func (c *Closure) digests() []string {
	pinned := make([][]*pinnedFile, len(c.Packages))
	// A proxy waits for this before it starts a server, so files are read while others are found.
	queue := make(chan *pinnedFile, 1024)
	var reading sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		reading.Go(func() {
			buffer := make([]byte, 64<<10)
			for file := range queue {
				file.read(buffer)
			}
		})
	}
	for index, one := range c.Packages {
		for path := range one.Files() { // what cannot be listed cannot be read either
			if one.isPinned(path) && (c.avoid == nil || !c.avoid(path)) {
				file := &pinnedFile{path: path}
				pinned[index] = append(pinned[index], file)
				queue <- file
			}
		}
	}
	close(queue)
	reading.Wait()
	digests := make([]string, len(c.Packages))
	for index, one := range c.Packages {
		root, sum := one.Path, sha256.New()
		if isDistInfo(root) {
			root = filepath.Dir(root)
		}
		for _, file := range pinned[index] {
			sum.Write(append([]byte(filepath.ToSlash(strings.TrimPrefix(file.path, root))+"\x00"), file.sum[:]...))
		}
		digests[index] = fmt.Sprintf("sha256:%x", sum.Sum(nil))
	}
	return digests
}

// read leaves the sum zero for a file that is missing, or is no ordinary one.
func (f *pinnedFile) read(buffer []byte) {
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would otherwise never open
	if err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		content := sha256.New()
		_, _ = io.CopyBuffer(content, io.LimitReader(file, info.Size()), buffer) // a short read gives another digest
		content.Sum(f.sum[:0])
	}
}
