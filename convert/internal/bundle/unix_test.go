//go:build unix

package bundle

import (
	"os"
	"syscall"
	"testing"
)

func TestLinksAndPipesAreReadOnlyWhenNamed(t *testing.T) {
	inFolder(t, member{"bundle/etcd.log", "inside"}, member{"outside/secret", "outside"})
	check(os.Symlink("../outside/secret", "bundle/file"))
	check(os.Symlink("../outside", "bundle/folder"))
	check(os.Symlink(".", "bundle/loop"))
	check(os.Link("bundle/etcd.log", "bundle/hard"))
	check(syscall.Mkfifo("bundle/pipe", 0o600))
	expect(t, walkAll(t, "bundle"),
		outcome{Path: "etcd.log", Text: "inside"},
		outcome{Path: "file", Skipped: Link},
		outcome{Path: "folder", Skipped: Link},
		outcome{Path: "hard", Skipped: "same file as etcd.log"},
		outcome{Path: "loop", Skipped: Link},
		outcome{Path: "pipe", Skipped: NotRegular})

	expect(t, walkAll(t, "bundle/file"), outcome{Path: "file", Text: "outside"})
	expect(t, walkAll(t, "bundle/folder"), outcome{Path: "secret", Text: "outside"})
	go func() { check(os.WriteFile("bundle/pipe", []byte(gzipped("piped")), 0)) }()
	expect(t, walkAll(t, "bundle/pipe"), outcome{Path: "pipe", Text: "piped"})
}

func TestUnreadableFilesAreNamed(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may read anything")
	}
	inFolder(t, member{"a.log", "1"}, member{"b/etcd.log", "2"}, member{"c.log", "3"})
	check(os.Chmod("a.log", 0))
	check(os.Chmod("b", 0))
	defer func() { check(os.Chmod("b", 0o755)) }()
	expect(t, walkAll(t, "."),
		outcome{Path: "a.log", Err: "permission denied; run as"},
		outcome{Path: "b", Err: "permission denied; run as"},
		outcome{Path: "c.log", Text: "3"})
}
