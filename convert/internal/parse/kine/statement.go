package kine

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// A statement is what may be kept of one SQL statement. kine's are in pkg/drivers/generic.
type statement struct {
	command string // SELECT, INSERT and so on, or empty if the line is cut before it
	purpose purpose
	op      record.Op
	// key and rangeEnd are those of the etcd call that the statement serves.
	key, rangeEnd string
	onTable       bool
}

// A purpose is what kine runs a statement for.
type purpose string

const (
	reading    purpose = "read"
	counting   purpose = "count"
	watching   purpose = "watch" // the poll for new rows, which feeds all watches
	revision   purpose = "revision"
	writing    purpose = "write"
	filling    purpose = "fill" // the statement that fills a gap in the revisions
	compacting purpose = "compact"
	sizing     purpose = "size"
)

// summary is the span's name, as OpenTelemetry's database conventions form it.
func (s *statement) summary() string {
	switch {
	case s.command == "":
		return "SQL"
	case s.onTable:
		return s.command + " kine"
	}
	return s.command
}

// commandOf returns the word that says what a statement does, or "" for text that is none.
func commandOf(sql string) string {
	word, _, _ := strings.Cut(strings.TrimLeft(sql, " "), " ")
	switch word {
	case "SELECT", "INSERT", "UPDATE", "DELETE", "PRAGMA", "VACUUM":
		return word
	case "WITH":
		return "SELECT"
	}
	return ""
}

// readStatement reads a statement whose arguments are filled in, follow it, or are left out.
func readStatement(text string) statement {
	sql, arguments, _ := strings.Cut(text, " : [")
	arguments = strings.TrimPrefix(arguments, "[")
	s := statement{command: commandOf(sql), onTable: strings.Contains(sql, " kine")}
	s.purpose = purposeOf(s.command, sql)
	switch s.purpose {
	case reading, counting:
		s.op = record.OpRead
		s.setRange(sql, arguments)
	case writing:
		s.setRow(sql, arguments)
	case compacting:
		s.op = record.OpCompact
	default:
	}
	return s
}

var (
	// A poll asks for the rows after a revision. In older versions a list's later pages compare with a subquery.
	afterRevision = regexp.MustCompile(`[ .]id > [?$\d]`)
	// Polls and reads name the same columns, so only a read's conditions tell it from a poll that is cut.
	readCondition = regexp.MustCompile(`deleted = 0|[ .]id = |mkv\.name |GROUP BY|^ *WITH ikv `)
)

// purposeOf returns "" for a statement that is cut before it shows its purpose.
func purposeOf(command, sql string) purpose {
	has := func(part string) bool { return strings.Contains(sql, part) }
	switch {
	case command == "":
		return ""
	case command == "INSERT" && has("kine(id,"):
		return filling
	case command == "INSERT":
		return writing
	case command != "SELECT":
		return compacting // kine changes and deletes rows, and checkpoints SQLite, for nothing else
	case has("page_count"), has("dbstat"), has("pg_total_relation_size"), has("information_schema"):
		return sizing
	case has("COUNT("):
		return counting
	case afterRevision.MatchString(sql):
		return watching
	case readCondition.MatchString(sql):
		return reading
	case strings.HasPrefix(strings.TrimLeft(sql, " "), "SELECT MAX("):
		return revision
	}
	return ""
}

// A key must be seen to end, since the line may be cut.
var (
	filledKey   = regexp.MustCompile(`name (?:=|>=|LIKE) '(/[^' ]*)'`)
	filledEnd   = regexp.MustCompile(`name < '(/[^' ]*)'`)
	argumentKey = regexp.MustCompile(`^(/[^ \]]*)[ \]]`)
	// A row starts with its key, and whether it creates and deletes that.
	filledRow   = regexp.MustCompile(`(?i:values ?\(|SELECT )'([^' ]*)', ([01]), ([01]),`)
	argumentRow = regexp.MustCompile(`^([^ \]]*) ([01]) ([01]) `)
)

func firstMatch(filled *regexp.Regexp, sql string, argument *regexp.Regexp, arguments string) []string {
	if arguments != "" {
		return argument.FindStringSubmatch(arguments)
	}
	return filled.FindStringSubmatch(sql)
}

func (s *statement) setRange(sql, arguments string) {
	key := firstMatch(filledKey, sql, argumentKey, arguments)
	if key == nil {
		return
	}
	// A pattern for LIKE escapes each underscore.
	s.key = strings.ReplaceAll(key[1], "^_", "_")
	collection, isPattern := strings.CutSuffix(s.key, "/%")
	end := filledEnd.FindStringSubmatch(sql)
	if isPattern {
		s.key, s.rangeEnd = collection+"/", collection+"0"
	} else if end != nil {
		s.rangeEnd = end[1]
	}
}

func (s *statement) setRow(sql, arguments string) {
	row := firstMatch(filledRow, sql, argumentRow, arguments)
	if row == nil {
		s.op = record.OpTxn
		return
	}
	key, creates, deletes := row[1], row[2] == "1", row[3] == "1"
	if !strings.HasPrefix(key, "/") {
		return // a note of how far the table is compacted, which no request writes
	}
	s.key = key
	switch {
	case deletes:
		s.op = record.OpDelete
	case creates:
		s.op = record.OpCreate
	default:
		s.op = record.OpUpdate
	}
}
