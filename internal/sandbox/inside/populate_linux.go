package inside

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
)

// keepOwner leaves new files to the observer's own user.
const keepOwner = -1

// ownerOf returns the user that a server's files must be given to.
func ownerOf(setup *channel.Setup) int {
	if setup.Enclosure == channel.Container {
		return setup.UID
	}
	return keepOwner
}

// populate does what the launcher has left undone of the file tree.
func populate(setup *channel.Setup, archive io.Reader) error {
	switch setup.Enclosure {
	case channel.Namespaces:
		if err := buildRoot(setup); err != nil {
			return err
		}
	case channel.Container:
		if err := populateContainer(setup); err != nil {
			return err
		}
	}
	if err := unpack(archive, ownerOf(setup)); err != nil {
		return fmt.Errorf("copying the project folder: %w", err)
	}
	for _, file := range setup.Files {
		owner := ownerOf(setup)
		switch setup.MountOf(file.Path).Kind {
		case channel.Overlay:
			continue // written with the mount
		case channel.Sealed:
			owner = keepOwner
		default:
		}
		if err := create(file.Path, file, owner); err != nil {
			return err
		}
	}
	if setup.Enclosure == channel.Namespaces {
		return seal(setup)
	}
	return nil
}

// populateContainer writes to the image, which belongs to root and is therefore
// read-only to a server.
func populateContainer(setup *channel.Setup) error {
	for _, file := range setup.System {
		if err := create(file.Path, file, keepOwner); err != nil {
			return err
		}
	}
	for _, m := range setup.Mounts {
		// The engine has made the folders that lead to each mount, too.
		for dir := m.Path; dir != "/"; dir = filepath.Dir(dir) {
			if holder := setup.MountOf(dir); holder == nil || holder.Source != "" || holder.Kind == channel.Sealed {
				continue
			}
			if err := os.Lchown(dir, setup.UID, setup.UID); err != nil {
				return err
			}
		}
	}
	return nil
}

// unpack extracts an archive that the host made, whose names are absolute.
func unpack(archive io.Reader, owner int) error {
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		mode := header.FileInfo().Mode()
		if !mode.IsRegular() {
			err = create(header.Name, channel.File{Mode: mode, Data: header.Linkname}, owner)
		} else if err = write(header.Name, mode, reader, owner); err == nil {
			// Build tools and Python's caches go by this time.
			err = os.Chtimes(header.Name, header.ModTime, header.ModTime)
		}
		if err != nil {
			return err
		}
	}
}

// create makes a file, folder or link at path, with the folders above it.
func create(path string, file channel.File, owner int) error {
	switch {
	case file.Mode.IsDir():
		return makeDir(path, owner)
	case file.Mode.IsRegular():
		return write(path, file.Mode, strings.NewReader(file.Data+string(file.Binary)), owner)
	}
	if err := makeDir(filepath.Dir(path), owner); err != nil {
		return err
	}
	if err := os.Symlink(file.Data, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func write(path string, mode fs.FileMode, content io.Reader, owner int) error {
	if err := makeDir(filepath.Dir(path), owner); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err == nil && owner != keepOwner {
		err = file.Chown(owner, owner)
	}
	return errors.Join(err, file.Close())
}

func makeDir(path string, owner int) error {
	if _, err := os.Stat(path); err != nil {
		if err := makeDir(filepath.Dir(path), owner); err != nil {
			return err
		}
		if err := os.Mkdir(path, 0o755); err != nil {
			return err
		}
		if owner != keepOwner {
			return os.Chown(path, owner, owner)
		}
	}
	return nil
}
