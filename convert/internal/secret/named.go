package secret

import (
	"regexp"
	"strings"
)

// A nameKind is what a name says about the value that follows it.
type nameKind uint8

const (
	harmlessName nameKind = iota
	passwordName
	tokenName
	// secretName is "secret", which usually precedes the name of a Secret object, and only sometimes a credential.
	secretName
	// headerName is an HTTP header whose value is a scheme and a credential, or several cookies.
	headerName
)

var nameEndings = [...]struct {
	ending string
	kind   nameKind
}{
	{"password", passwordName}, {"passwd", passwordName}, {"pwd", passwordName}, {"passphrase", passwordName},
	{"_pass", passwordName}, {"-pass", passwordName},
	{"token", tokenName}, {"bearer", tokenName}, {"credential", tokenName}, {"credentials", tokenName},
	{"signature", tokenName}, {"client-key-data", tokenName}, {"token-secret", tokenName}, {"_secret", tokenName},
	{"clientsecret", tokenName}, {"client-secret", tokenName}, {"secret", secretName},
}

// keyKinds are the words before "key" that mark a credential, as in "apiKey", unlike a key of etcd or of a map.
var keyKinds = [...]string{"api", "access", "secret", "private", "account", "encryption", "signing", "certificate"}

func kindOfName(name string) nameKind {
	if name == "key" { // Every request to etcd has a field named "key", which is no credential.
		return harmlessName
	}
	for _, header := range [...]string{"authorization", "cookie"} {
		// A proxy passes a header on under a longer name, such as X-Forwarded-Authorization.
		if hasSuffixFold(name, header) && (len(name) == len(header) || name[len(name)-len(header)-1] == '-') {
			return headerName
		}
	}
	if strings.EqualFold(name, "pass") {
		// "pass" counts as a token's name, since after a password's name any word would be taken for a secret.
		return tokenName
	}
	if name == "auth" { // In Docker's configuration, "auth" holds a registry's user and password.
		return tokenName
	}
	if hasSuffixFold(name, "key") {
		kind := strings.TrimRight(name[:len(name)-len("key")], "-_.")
		for _, known := range keyKinds {
			if hasSuffixFold(kind, known) {
				return tokenName
			}
		}
		return harmlessName
	}
	for _, known := range nameEndings {
		if hasSuffixFold(name, known.ending) {
			return known.kind
		}
	}
	return harmlessName
}

var (
	objectName = regexp.MustCompile(`^[a-z0-9.-]+(/[a-z0-9.-]+)?$`)
	authScheme = regexp.MustCompile(`^(?i:bearer|basic|token|negotiate|ntlm|apikey) +`)
	// plainWord is a word of a sentence, a Go name, a number, a duration or a path.
	plainWord = regexp.MustCompile(`^[(\[<]?(?:(?:[A-Z]?[a-z]+[-_/.']?){1,4}|[A-Z]{1,8}|x509|oauth2|` +
		`[\d.]{1,5}|(?:[\d.]+[a-zµ]{1,2})+|/[a-z0-9/._-]*|https?://.*)$`)
)

// isSecretValue reports whether a value that was assigned to this name is a secret.
func isSecretValue(name, value string) bool {
	switch value {
	case "", "true", "false", "nil", "null", "<nil>", "*true", "*false":
		return false
	}
	kind := kindOfName(name)
	if kind == secretName {
		return !objectName.MatchString(value)
	}
	return kind != harmlessName
}

// namedValue finds the value after a name such as "password", in a flag, a header, a
// connection string, JSON, YAML, a Go value or a sentence, however often that was quoted.
func namedValue(text string, at int) (start, end int) {
	nameStart, nameEnd := nameAround(text, at)
	name := text[nameStart:nameEnd]
	if nameEnd == len(text) || strings.IndexByte("=: \t\"'\\,", text[nameEnd]) < 0 {
		return 0, 0
	}
	kind := kindOfName(name)
	if kind == harmlessName {
		return 0, 0
	}
	start, end = variableValue(text, nameEnd, kind)
	if start < end {
		return start, end
	}
	afterName := nameEnd + len(quoteAt(text, nameEnd))
	start = skip(text, skip(text, skip(text, afterName, " "), ":="), " \t")
	separator := text[afterName:start]
	assigned := strings.Contains(separator, "=")
	// A word that ends a path, or is inside a user name such as system:serviceaccount:a-token:b, introduces no value.
	// "err:" is an exception, since a trace writes an error's text straight after it.
	before := text[:nameStart]
	isPart := strings.HasSuffix(before, "/") ||
		separator == ":" && strings.HasSuffix(before, ":") && !strings.HasSuffix(before, "err:")
	if separator == "" || isPart && !assigned {
		return 0, 0
	}
	inSentence := strings.TrimSpace(separator) == ""
	if inSentence && (kind == secretName || afterName > nameEnd) {
		return 0, 0
	}
	if inSentence && strings.HasPrefix(text[start:], "is ") {
		start += len("is ")
	}
	start, end, quoted := valueAt(text, start, kind)
	value := text[start:end]
	switch {
	case !isSecretValue(name, value):
		return 0, 0
	case assigned, separator == ":", quoted && (!inSentence || kind == passwordName):
		return start, end
	case kind == headerName && strings.Contains(value, " "):
		return start, end
	case kind == passwordName && (strings.HasPrefix(name, "--") || !inSentence && endsLine(text, end)):
		return start, end
	case kind == secretName && len(value) < 16, len(value) < 6, len(value) < 32 && plainWord.MatchString(value):
		// These are the next words of a sentence: "failed to fetch token: context canceled".
		return 0, 0
	}
	return start, end
}

// valueField is what lies between the name of a variable and its value, where both are fields of a structure.
var valueField = regexp.MustCompile(`^\\*"?[, ] ?\\*"?(?i:value)\\*"?: ?`)

// variableValue finds the value of an environment variable whose name suggests a secret, as in
// {"name":"DB_PASSWORD","value":"…"}, for when the variable is printed outside an env list.
func variableValue(text string, nameEnd int, kind nameKind) (start, end int) {
	between := valueField.FindString(text[nameEnd:])
	if between == "" {
		return 0, 0
	}
	start, end, _ = valueAt(text, nameEnd+len(between), kind)
	return start, end
}

// valueAt returns the ends of the value that starts here, without its quotes.
func valueAt(text string, at int, kind nameKind) (start, end int, quoted bool) {
	if strings.HasPrefix(text[at:], Redacted) || strings.HasPrefix(text[at:], "["+Redacted) {
		return at, at, false
	}
	// Go prints a header's values as a list.
	for _, list := range [...]string{"[]string{", "["} {
		if kind != secretName && strings.HasPrefix(text[at:], list) {
			at += len(list)
		}
	}
	if quote := quoteAt(text, at); quote != "" {
		return at + len(quote), closingQuote(text, at+len(quote), quote), true
	}
	// A structure is searched for names of its own, and a comma ends a value that is empty.
	if at == len(text) || text[at] == '{' || text[at] == ',' || kind != passwordName && text[at] == '&' {
		return at, at, false
	}
	if kind != headerName {
		return at, endOfWord(text, at), false
	}
	end = endOfWord(text, at+len(authScheme.FindString(text[at:])))
	for strings.HasPrefix(text[end:], "; ") {
		end = endOfWord(text, end+len("; "))
	}
	return at, end, false
}

func endsLine(text string, at int) bool {
	return at == len(text) || text[at] == '\n' || text[at] == '"' || text[at] == '\\'
}
