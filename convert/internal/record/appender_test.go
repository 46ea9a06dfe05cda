package record_test

import (
	"strings"
	"testing"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// An appender takes text that it has kept lately for harmless, which must not let a repeated secret through.
func TestRepeatedFieldsAreScrubbedEachTime(t *testing.T) {
	table := record.NewTable()
	appender := table.NewAppender()
	for round := range 4 {
		if round == 2 {
			appender.Reset()
		}
		appender.Add(record.FieldVerb, "get")
		appender.AddLogged("dbPassword", "hunter2")
		appender.Add(record.FieldErr, "denied: token=hunter2")
		appender.Add(record.FieldCode, "403")
		appender.AddNote(record.NoteFailure, "https://ci:hunter2@hook/a")
		fields, notes := table.Fields(appender.TakeFields()), table.Fields(appender.TakeNotes())
		key := table.Text(appender.Keep("/a?code=hunter2"))

		if kept := string(fields+notes) + key; strings.Contains(kept, "hunter2") {
			t.Errorf("round %d kept %q", round, kept)
		}
		if fields.Get(record.FieldVerb) != "get" || fields.Get(record.FieldCode) != "403" {
			t.Errorf("round %d lost a harmless field: %q", round, fields)
		}
	}
}
