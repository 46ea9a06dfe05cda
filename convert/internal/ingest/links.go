package ingest

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// markBrokenLinks finds the symbolic links that lead to nothing in the bundle.
func markBrokenLinks(files []*File) {
	if !slices.ContainsFunc(files, func(file *File) bool { return file.Target != "" }) {
		return
	}
	paths, tails := map[string]bool{".": true}, map[string]bool{}
	for _, file := range files {
		if file.Target == "" {
			tails[podLogTail(file.Path)] = true
		}
		for name := file.Path; !paths[name]; name = path.Dir(name) {
			paths[name] = true
		}
	}
	for _, file := range files {
		if file.Target == "" {
			continue
		}
		target := filepath.ToSlash(file.Target)
		inside := !path.IsAbs(target) && paths[path.Join(path.Dir(file.Path), target)]
		tail := podLogTail(target)
		copied := tail != "" && tails[tail]
		file.IsBrokenLink = !inside && !copied
	}
}

// podLogTail returns the end of a path in the kubelet's /var/log/pods, NAMESPACE_POD_UID/CONTAINER/N.log, or "" for
// another path. The links in /var/log/containers are absolute, so in a copy of /var/log only this end of their targets
// can be matched.
func podLogTail(name string) string {
	elements := strings.Split(name, "/")
	pod := len(elements) - 3
	if pod < 0 || strings.Count(elements[pod], "_") != 2 {
		return ""
	}
	return path.Join(elements[pod:]...)
}
