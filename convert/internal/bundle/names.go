package bundle

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// unnamed stands for an empty name.
const unnamed = "unnamed"

// A location is where a stream lies in a PATH: a file on disk, or a member of an archive.
type location struct {
	input  *input
	entry  *entry
	name   string // name is the stream's path inside the PATH.
	member bool   // member is set if the stream lies in an archive.
}

// inside returns the location of a member of the archive at p. Names are only ever
// shown, but even so one cannot climb out of its archive.
func (p location) inside(member string) location {
	member = strings.ReplaceAll(member[max(0, len(member)-maxNameLength):], `\`, "/")
	member = path.Clean("/" + member)[1:]
	if member == "" {
		member = unnamed
	}
	if p.input.folder || p.member {
		member = p.name + "/" + member
	}
	p.name, p.member = member, true
	return p
}

// above returns the elements of the absolute path that come before p.name.
func (p location) above() []string {
	if p.member && !p.input.folder {
		return append(slices.Clip(p.input.elements), p.entry.name)
	}
	return p.input.elements
}

// route returns the path to p as the user knows it. The working directory is no
// part of that, so that it cannot change the result.
func (p location) route() route {
	given := splitPath(p.input.typed)
	if !p.input.folder && !p.member {
		given = given[:max(0, len(given)-1)]
	}
	return route{
		elements: append(given, strings.Split(p.name, "/")...),
		given:    max(0, len(given)-p.input.prefix),
	}
}

// names gives each file a Path of its own.
type names struct {
	// taken has how often each Path has been asked for.
	taken map[string]int
	// inputOf has the input that each log was first met in.
	inputOf map[string]*input
}

// newNames gives each input the shortest prefix that sets its files apart from
// those of the others. The rotations of one log get the same.
func newNames(inputs []*input) names {
	for again := true; again; {
		again = false
		owners := map[string]int{}
		// folderOf has the folder above each log's prefix, and shared marks the logs of several folders.
		folderOf, shared := map[string]string{}, map[string]bool{}
		for _, in := range inputs {
			above := path.Join(in.elements[:len(in.elements)-in.prefix]...)
			for _, e := range in.entries {
				e.path = prefixed(in.elements, in.prefix, e.name)
				if e.sameAs != nil || len(inputs) == 1 {
					continue
				}
				owners[e.path]++
				log := logOf(e.path)
				if other, seen := folderOf[log]; seen && other != above {
					shared[log] = true
				}
				folderOf[log] = above
			}
		}
		clashes := func(e *entry) bool {
			return e.sameAs == nil && (owners[e.path] > 1 || len(shared) > 0 && shared[logOf(e.path)])
		}
		for _, in := range inputs {
			if in.prefix < len(in.elements) && slices.ContainsFunc(in.entries, clashes) {
				in.prefix++
				again = true
			}
		}
	}
	return names{taken: map[string]int{}, inputOf: map[string]*input{}}
}

// claim returns a Path that no earlier file has. An archive's members are not known beforehand, so of two that clash
// only the later is renamed: it gets its archive's name in front, or else a number at the end.
func (n names) claim(p location) string {
	above, prefix := p.above(), p.input.prefix
	inGivenArchive := len(above) > len(p.input.elements)
	if inGivenArchive && prefix > 0 {
		prefix++
	}
	name := prefixed(above, prefix, p.name)
	// A rotation clashes with another input's log of that name too, or the two would be read as one.
	log := logOf(name)
	if n.inputOf[log] == nil {
		n.inputOf[log] = p.input
	}
	if inGivenArchive && prefix == 0 && (n.taken[name] > 0 || n.inputOf[log] != p.input) {
		name = prefixed(above, 1, p.name)
	}
	n.taken[name]++
	for n.taken[name] > 1 {
		name = fmt.Sprintf("%s (%d)", name, n.taken[name])
		n.taken[name]++
	}
	return name
}

func prefixed(elements []string, count int, name string) string {
	return path.Join(path.Join(elements[len(elements)-count:]...), name)
}

func absoluteElements(typed string) []string {
	if absolute, err := filepath.Abs(typed); err == nil {
		return splitPath(absolute)
	}
	return splitPath(typed)
}

func splitPath(name string) []string {
	name = filepath.Clean(name)
	elements := strings.Split(filepath.ToSlash(name[len(filepath.VolumeName(name)):]), "/")
	return slices.DeleteFunc(elements, func(e string) bool { return e == "" || e == "." || e == ".." })
}
