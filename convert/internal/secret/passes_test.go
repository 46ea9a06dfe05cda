package secret

import "testing"

// FuzzQuickTestMissesNothing holds mayHoldSecret to the passes that it spares.
func FuzzQuickTestMissesNothing(f *testing.F) {
	for _, text := range []string{
		`key:"/registry/pods/a.b" limit:1`, "x://u:pw", `:\/\/u:pw`, "/a?b=c", "/a#b=c", "u:pw@tcp(h)", "u:pw@h:80",
		"abcdef.0123456789abcdez", "pwd%3Dx", "pwd&#61;x", `pwd\u003dx`, "key pwd=x", "env?/a?b=c",
	} {
		f.Add(text)
	}
	passes := map[string]func(string) string{
		"URLs": fromURLs, "logins": fromLogins, "bootstrap tokens": fromBootstrapTokens, "escapes": fromEscaped,
		"rules": applyRules,
	}
	f.Fuzz(func(t *testing.T, text string) {
		if mayHoldSecret(text) {
			return
		}
		for name, pass := range passes {
			if got := pass(text); got != text {
				t.Errorf("%q is taken for harmless, but the pass for %s makes it %q", text, name, got)
			}
		}
	})
}
