package secret

// signs is a set of the sorts of byte that a text has. Each way of writing a secret needs some of them, so one quick
// pass spares most text most of the searches.
type signs uint8

const (
	letter signs = 1 << iota
	dot
	slash
	doubleSlash
	atSign
	queryMark  // "?" or "#"
	escapeMark // "%", "&" or a backslash
)

var signOf = func() (table [256]signs) {
	for c := 'a'; c <= 'z'; c++ {
		table[c], table[c-'a'+'A'] = letter, letter
	}
	table['.'], table['/'], table['@'] = dot, slash, atSign
	table['?'], table['#'] = queryMark, queryMark
	table['%'], table['&'], table['\\'] = escapeMark, escapeMark, escapeMark
	return table
}()

func signsIn(text string) (found signs) {
	var last, doubled signs
	for i := range len(text) {
		sign := signOf[text[i]]
		found |= sign
		doubled |= sign & last
		last = sign
	}
	if doubled.has(slash) {
		found |= doubleSlash
	}
	return found
}

func (s signs) has(anyOf signs) bool { return s&anyOf != 0 }
