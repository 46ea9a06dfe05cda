package secret

import (
	"regexp"
	"strings"
	"sync"
)

// shapeRules find the secrets that can be recognised by their format alone, with no name before them.
var shapeRules = []rule{
	shape("eyJ", `(eyJ[\w-]{8,}(?:\.[\w-]+){1,4}|eyJhdXRocyI[\w+/=]*)`), // a JWT, or Docker's {"auths" in base64
	shape("-----BEGIN", `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.*?))(?:-----END|$)`),
	shape("LS0tLS1CRUdJTi", `(LS0tLS1CRUdJTi[\w+/=]*)`), // PEM in base64, as in a kubeconfig
	shape("k8s\\x00", `k8s\\x00(.*)`),                   // an object as the apiserver stores it
	shape("INSERT INTO kine", `INSERT INTO kine[^:]{0,400} : \[+[^\s\]]* (.*)`),
	shape("sha256~", `(sha256~[\w-]{40,})`),               // OpenShift
	shape("K10", `(K10[0-9a-f]{64}::[^\s"'\\]+)`),         // k3s and RKE2
	shape("token-", `token-\w{5}:([a-z0-9]{40,})`),        // Rancher
	shape("kubeconfig-u", `[\w-]{12,40}:([a-z0-9]{40,})`), // Rancher
	shape("AKIA", `(AKIA[A-Z0-9]{16})\b`),                 // AWS
	shape("ASIA", `(ASIA[A-Z0-9]{16})\b`),
	shape("k8s-aws-v1.", `(k8s-aws-v1\.[\w-]{16,})`),
	shape("hooks.slack.com/", `hooks\.slack\.com/\w+/([\w/]{16,})`),
	shape("--user", `--user[= ]+\\*["']?[\w.-]+:([^\s:"'\\]+)(?:[\s"'\\]|$)`), // etcdctl and curl
	shape("-u ", `-u +\\*["']?[A-Za-z][\w.-]*:([^\s:"'\\]+)(?:[\s"'\\]|$)`),
	prefixed("AIza"), prefixed("ya29."), // Google
	prefixed("ghp_"), prefixed("gho_"), prefixed("ghs_"), prefixed("ghu_"), prefixed("ghr_"), prefixed("github_pat_"),
	prefixed("glpat-"), prefixed("dckr_pat_"), prefixed("xoxb-"), prefixed("xoxp-"), prefixed("sk_live_"),
	prefixed("hvs."), // Vault
}

// shape makes a rule of a pattern that starts at the cue, and whose one group is the secret. The cue must start a word.
func shape(cue, pattern string) rule {
	// The pattern is compiled at its first use, since few logs hold any of the cues and a small log should be read at
	// once.
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + pattern) })
	return rule{cue, func(text string, at int) (start, end int) {
		afterEscape := at > 1 && text[at-2] == '\\'
		inWord := at > 0 && isNameByte(text[at-1]) && text[at-1] != '.'
		if inWord && !afterEscape && isAlphanumeric(cue[0]) {
			return 0, 0
		}
		// OpenShift names a token's API object by a hash that looks like a token, but is no secret.
		if cue == "sha256~" && strings.HasSuffix(text[:at], "tokens/") {
			return 0, 0
		}
		match := compiled().FindStringSubmatchIndex(text[at:])
		if match == nil {
			return 0, 0
		}
		return at + match[2], at + match[3]
	}}
}

func prefixed(prefix string) rule { return shape(prefix, `(`+regexp.QuoteMeta(prefix)+`[\w-]{20,})`) }

// dsnPassword finds the password in MySQL's user:password@tcp(host), which is no URL.
func dsnPassword(text string, at int) (start, end int) {
	from := max(0, at-longestName)
	from += strings.LastIndexAny(text[from:at], " \t\n") + 1
	colon := strings.IndexByte(text[from:at], ':')
	if colon < 0 {
		return 0, 0
	}
	return from + colon + 1, at
}

// login is user:password before an address that has no scheme: host:port, or MySQL's (host) and /database.
// An image's name:tag@sha256:digest has no port, since its digest is longer.
var login = regexp.MustCompile(`(\w:)[^\s:@/"\\]+(@(?:\(|/|[\w.-]+:\d{2,5}\b))`)

// fromLogins takes the password out of connection strings that are no URLs, and name no network.
func fromLogins(text string) string {
	if strings.IndexByte(text, '@') < 0 {
		return text
	}
	return login.ReplaceAllString(text, "${1}"+Redacted+"${2}")
}

var bootstrapToken = regexp.MustCompile(`\b([a-z0-9]{6}\.)([a-z0-9]{16})\b`)

// fromBootstrapTokens takes out the secret half of kubeadm's tokens. Their id, before the dot, is public.
func fromBootstrapTokens(text string) string {
	const idLength, secretLength = 6, 16
	for at := idLength; at+secretLength < len(text); at++ {
		dot := strings.IndexByte(text[at:len(text)-secretLength], '.')
		if dot < 0 {
			break
		}
		at += dot
		end := at + 1 + secretLength
		if end < len(text) && isAlphanumeric(text[end]) || at > idLength && isNameByte(text[at-idLength-1]) {
			continue
		}
		if isRandom(text[at+1:end]) && bootstrapToken.MatchString(text[at-idLength:end]) {
			return bootstrapToken.ReplaceAllStringFunc(text, func(token string) string {
				if isRandom(token[idLength+1:]) {
					return token[:idLength+1] + Redacted
				}
				return token
			})
		}
	}
	return text
}

// isRandom tells a token's secret from a word, and from the 16 hexadecimal digits that end an Event's name.
func isRandom(text string) bool {
	digit, pastHex := false, false
	for _, c := range []byte(text) {
		if !isAlphanumeric(c) {
			return false
		}
		digit, pastHex = digit || c <= '9', pastHex || c > 'f'
	}
	return digit && pastHex
}
