package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
)

// addGranted makes the mounts of a sandbox for real work.
func (l *layout) addGranted(p *plan, can abilities) {
	v := p.view
	l.Confines, l.Code = true, p.grants.Code
	scratch := []string{"/tmp", "/var/tmp", "/dev/shm"}
	for _, dir := range append(scratch, p.home+"/.cache") {
		l.mount(channel.Mount{Kind: channel.Scratch, Path: dir})
	}
	places := slices.Concat([]string{p.home, v.project, v.dir}, v.standIns, slices.Collect(maps.Keys(v.links)))
	for _, t := range v.trees {
		places = append(places, t.path)
	}
	// A write beside a granted folder must fail, also where the way to it leads through scratch space.
	for _, place := range guests(places) {
		for _, dir := range scratch {
			if top, _, _ := strings.Cut(strings.TrimPrefix(place, dir+"/"), "/"); guestpath.Within(place, dir) && top != "" && v.links[dir+"/"+top] == "" {
				l.mount(channel.Mount{Kind: channel.Sealed, Path: dir + "/" + top})
			}
		}
	}
	for _, home := range v.coveredHomes() {
		l.mount(channel.Mount{Kind: channel.Sealed, Path: guest(home)})
	}
	if p.installer.downloads {
		cache := channel.Mount{Kind: channel.Cache, Path: cacheDir}
		if p.grants.Packages != "" && can.shares {
			cache.Kind, cache.Source = channel.Share, p.grants.Packages
			// Once all is there, the launcher's own notes need not last.
			if p.grants.Installed && can.overlay != nil && can.overlay(cache.Source) {
				cache.Kind = channel.Overlay
			}
		}
		l.mount(cache)
	}
	for _, t := range v.trees {
		switch t.writable = false; {
		case !exists(t.path), v.shares(t.path) && !t.shared:
		case t.shared && can.shares:
			l.share(t.path)
		case t.shared, !t.installed && !can.readable(t.path):
			// A copy would take writes and lose them.
			l.unfit = cmp.Or(l.unfit, fmt.Errorf("it runs the server as another user, who cannot use %s", t.path))
		default:
			l.addTree(t, can)
		}
	}
	for _, file := range p.grants.Protected {
		l.protect(v, v.follow(file))
	}
	for _, file := range p.hidden {
		l.mount(channel.Mount{Kind: channel.Bind, Path: file, Source: os.DevNull}) // no device opens on such a mount
	}
}

func (l *layout) share(path string) {
	l.mount(channel.Mount{Kind: channel.Share, Path: guest(path), Source: path})
}

// protect makes a file in a shared folder read-only. The folders on the way to it become mounts
// too, which cannot be moved aside.
func (l *layout) protect(v *view, file string) {
	if !v.shares(file) || !v.shows(file) || !exists(file) {
		return
	}
	l.bind(file)
	for dir := filepath.Dir(file); v.shares(dir); dir = filepath.Dir(dir) {
		l.share(dir)
	}
}
