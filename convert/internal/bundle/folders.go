package bundle

import (
	"os"
	"strings"
)

// openFolders opens the files below a root. An [os.Root] opens each folder on the way to a file, so the folders of
// the last file are kept open for the next.
type openFolders struct {
	// roots has the root folder, and then one open folder for each element of names.
	roots []*os.Root
	names []string
}

// open opens a file by its path below the root, with slashes.
func (o *openFolders) open(name string) (*os.File, error) {
	for depth := 0; ; depth++ {
		folder, rest, isFolder := strings.Cut(name, "/")
		if !isFolder {
			return o.roots[depth].Open(name)
		}
		name = rest
		if depth < len(o.names) && o.names[depth] == folder {
			continue
		}
		o.closeBelow(depth)
		inner, err := o.roots[depth].OpenRoot(folder)
		if err != nil {
			return nil, err
		}
		o.roots, o.names = append(o.roots, inner), append(o.names, folder)
	}
}

func (o *openFolders) closeBelow(depth int) {
	for _, root := range o.roots[depth+1:] {
		closeReader(root)
	}
	o.roots, o.names = o.roots[:depth+1], o.names[:depth]
}

func (o *openFolders) close() {
	for _, root := range o.roots {
		closeReader(root)
	}
}
