package analysis_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/spans"
)

// UPDATE=1 rewrites the schema. The command's tests check its output against it.
func TestSchemaFollowsTheTypes(t *testing.T) {
	const path = "docs/schema.json"
	reflector := jsonschema.Reflector{Mapper: schemaOfValue, Anonymous: true, AllowAdditionalProperties: true}
	t.Chdir("../..")
	for _, folder := range []string{"internal/analysis", "spans", "convert"} {
		err := reflector.AddGoComments("github.com/retrospan/retrospan", folder, jsonschema.WithFullComment())
		if err != nil {
			t.Fatal(err)
		}
	}
	schema := reflector.Reflect(new(analysis.Report))
	maps.Copy(schema.Definitions, reflector.Reflect(analysis.Stall{}).Definitions)
	schema.Description = "The JSON of retrospan's summary. That of diff, timeline, list and show is under $defs, " +
		"as Comparison, Timeline, List and Detail. Later releases may add keys."
	for _, other := range []any{analysis.Comparison{}, analysis.Timeline{}, analysis.List{}, analysis.Detail{}} {
		maps.Copy(schema.Definitions, reflector.Reflect(other).Definitions)
	}
	got, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, append(got, '\n'), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)+"\n"); diff != "" {
		t.Errorf("%s is out of date; -want +got:\n%s", path, diff)
	}
}

// schemaOfValue describes the types that write their own JSON.
func schemaOfValue(of reflect.Type) *jsonschema.Schema {
	orNull := func(name string) *jsonschema.Schema {
		return &jsonschema.Schema{Extras: map[string]any{"type": []string{name, "null"}}}
	}
	switch of {
	case reflect.TypeFor[time.Time]():
		schema := orNull("string")
		schema.Format = "date-time"
		return schema
	case reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "number"}
	case reflect.TypeFor[error]():
		return &jsonschema.Schema{Type: "string"}
	case reflect.TypeFor[analysis.Stalls]():
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Ref: "#/$defs/Stall"}}
	case reflect.TypeFor[analysis.Optional](), reflect.TypeFor[spans.Cause]():
		return orNull("string")
	}
	return nil
}
