package bundle

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

var (
	compressionSuffixes = []string{".gz", ".zst", ".zstd", ".xz", ".bz2"}
	// The kubelet's 0.log.20231102-061208, and logrotate's etcd.log-20240213-1707860417.
	datedSuffix = regexp.MustCompile(`^(.+?)[.-](20\d\d-?[01]\d-?[0-3]\d[-_.T\d]*)$`)
	// Lumberjack's audit-2024-02-13T21-40-17.920.log, which etcd's own rotation uses too.
	datedInfix = regexp.MustCompile(`^(.+)-(20\d\d-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3})(\.\w+)?$`)
	// syslog.2, but not an address or a version.
	numberedSuffix = regexp.MustCompile(`^(.*[A-Za-z])\.(\d{1,3})$`)
)

// A rotation is a file's position in the history of one log.
type rotation struct {
	log  string
	age  int // age is 0 for the current file, and higher for older ones.
	date string
}

// datedAge is above any number that numberedSuffix matches.
const datedAge = 1000

func rotationOf(name string) rotation {
	dir, base := path.Split(name)
	if slices.Contains(compressionSuffixes, path.Ext(base)) {
		base = strings.TrimSuffix(base, path.Ext(base))
	}
	// must-gather keeps the kubelet's rotations of current.log in a folder beside it.
	if parent, ok := strings.CutSuffix(dir, "logs/rotated/"); ok {
		return rotation{log: parent + "logs/current.log", age: datedAge, date: base}
	}
	// The patterns are slow, and most names have neither a year nor a number.
	mayBeDated := strings.Contains(base, "-20") || strings.Contains(base, ".20")
	if !mayBeDated && !isNumber(strings.TrimPrefix(path.Ext(base), ".")) {
		return rotation{log: dir + base}
	}
	infix := datedInfix.FindStringSubmatch(base)
	if infix != nil {
		return rotation{log: dir + infix[1] + infix[3], age: datedAge, date: infix[2]}
	}
	suffix := datedSuffix.FindStringSubmatch(base)
	if suffix != nil {
		return rotation{log: dir + suffix[1], age: datedAge, date: suffix[2]}
	}
	number := numberedSuffix.FindStringSubmatch(base)
	if number != nil {
		n, _ := strconv.Atoi(number[2]) // The pattern matches at most three digits, so Atoi cannot fail.
		return rotation{log: dir + number[1], age: n + 1}
	}
	return rotation{log: dir + base}
}

func logOf(name string) string { return rotationOf(name).log }

// CompareAge orders the paths of two rotations of one log, the older first.
func CompareAge(a, b string) int { return rotationOf(a).compareAge(rotationOf(b)) }

func (r rotation) compareAge(other rotation) int {
	return cmp.Or(cmp.Compare(other.age, r.age), cmp.Compare(r.date, other.date))
}

// dateInPath matches the day that collectors and rotation put into names: 2024-02-13, or 20240213 and maybe a time.
var dateInPath = regexp.MustCompile(
	`(?:^|[-_./])(20[1-9]\d)(?:-(0[1-9]|1[0-2])-|(0[1-9]|1[0-2]))([0-2]\d|3[01])(?:\d{4}|\d{6})?(?:$|[-_./T])`)

// DateIn returns the start of the day that a path names, in Unix nanoseconds, or 0.
func DateIn(name string) int64 {
	date := dateInPath.FindStringSubmatch(name)
	if date == nil {
		return 0
	}
	nanos, _ := logtime.Date(logtime.Digits(date[1]), logtime.Digits(date[2]+date[3]), logtime.Digits(date[4]))
	return nanos
}

// sortLogs sorts files by path, with the rotations of one log oldest first.
func sortLogs[T any](files []T, nameOf func(T) string) {
	type keyed struct {
		rotation
		name string
		file T
	}
	keys := make([]keyed, len(files))
	for i, file := range files {
		name := nameOf(file)
		keys[i] = keyed{rotationOf(name), name, file}
		// A folder's files then sort as they do when it is walked on disk.
		keys[i].log = strings.ReplaceAll(keys[i].log, "/", "\x00")
	}
	slices.SortStableFunc(keys, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(a.log, b.log), a.compareAge(b.rotation), cmp.Compare(a.name, b.name))
	})
	for i, key := range keys {
		files[i] = key.file
	}
}
