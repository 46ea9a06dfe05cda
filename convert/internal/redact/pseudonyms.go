package redact

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A kind is what a name names, and the first part of its pseudonym. Where one name
// names several things, the kind that is listed first wins.
type kind uint8

const (
	group kind = iota
	resource
	node
	namespace
	webhook
	object
	host
	address
	identity
	folder
	file
	other

	// The kinds from here on are in other scopes, so that a client does not get the pseudonym of a namespace with the
	// same name.
	client
	user
	program
	step
	etcdCluster
	member

	kinds
)

var prefixes = [kinds]string{
	group: "group", resource: "resource", node: "node", namespace: "ns", webhook: "webhook", object: "obj",
	host: "host", address: "ip", identity: "apiserver", folder: "dir", file: "file", other: "name",
	client: "client", user: "user", program: "program", step: "step", etcdCluster: "cluster",
}

// A scope is a set of kinds in which one name has one pseudonym. Keys and URLs share one, so
// they agree even where it is not clear what a part of a key names.
type scope uint8

const (
	things scope = iota
	actors
	steps
	ids
)

func (k kind) scope() scope {
	switch k {
	case client, user, program:
		return actors
	case step:
		return steps
	case etcdCluster, member:
		return ids
	default:
		return things
	}
}

type scopedName struct {
	scope scope
	name  string
}

// A Pseudonym stands for a name.
type Pseudonym struct {
	Pseudonym, Name string

	kind kind
}

// Pseudonyms numbers names in the order in which it meets them, so a pseudonym says nothing of its name.
// The zero value is ready for use, and its exported methods are safe for concurrent use.
type Pseudonyms struct {
	mu     sync.RWMutex
	given  []Pseudonym
	byName map[scopedName]int
	names  map[string]string // names has the real name for each pseudonym.
	counts [kinds]int
	// surveyed is non-nil only during a survey. For each name, it holds the first-listed kind that it was seen as.
	surveyed map[string]kind
	// expected is the last survey's result.
	expected map[string]kind
	tags     map[uint16]uint16
	// nodesByHost has the name of each process's node under its first label, or "" where several share that.
	nodesByHost map[string]string
}

// All returns the pseudonyms by kind and number.
func (p *Pseudonyms) All() []Pseudonym {
	p.mu.RLock()
	defer p.mu.RUnlock()
	all := slices.Clone(p.given)
	slices.SortStableFunc(all, func(a, b Pseudonym) int { return cmp.Compare(a.kind, b.kind) })
	return all
}

// unstoredEndings are the suffixes of resources that the apiserver never stores, such as tokenreviews. Pseudonyms keep
// them, because the diagnosis needs them.
var unstoredEndings = []string{"reviews", "credentialrequests"}

// lostBytes stands in a log for bytes that are not UTF-8.
const lostBytes = "\uFFFD"

var pseudonymPattern = regexp.MustCompile(`(?:group-\d+\.(?:example|k8s\.io|openshift\.io)|` +
	`resource-\d+-(?:` + strings.Join(unstoredEndings, "|") + `)|` +
	`(?:` + strings.Join(prefixes[:member], "|") + `)-\d+)` + lostBytes + `?`)

// Reveal puts the names back into a redacted key, path or name.
func (p *Pseudonyms) Reveal(text string) string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return pseudonymPattern.ReplaceAllStringFunc(text, func(pseudonym string) string {
		return cmp.Or(p.names[strings.TrimSuffix(pseudonym, lostBytes)], pseudonym)
	})
}

// OfService returns the pseudonym that a service has been given, or else its name.
func (p *Pseudonyms) OfService(name string) string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if at, known := p.byName[scopedName{program.scope(), name}]; known {
		return p.given[at].Pseudonym
	}
	return name
}

// name returns a name as it is if it is Kubernetes' own, and otherwise its pseudonym.
func (p *Pseudonyms) name(k kind, name string) string {
	if name == "" || isPublic(k, name) {
		return name
	}
	// A list's later pages start at a key plus a NUL, and a key that is not UTF-8 has replacement characters. Joining
	// looks for both, so the pseudonym keeps them.
	if before, isPage := strings.CutSuffix(name, "\x00"); isPage {
		return p.name(k, strings.TrimRight(before, "\x00")) + "\x00"
	}
	if strings.Contains(name, lostBytes) {
		return p.pseudonym(k, name) + lostBytes
	}
	if ip, err := netip.ParseAddr(name); err == nil {
		return p.ip(ip, name)
	}
	name = p.asNode(k, name)
	component, itsNode := p.staticPod(name)
	if component != "" && k.scope() == things {
		return component + p.pseudonym(node, itsNode)
	}
	if k == object && isIdentity(name) {
		k = identity
	}
	return p.pseudonym(k, name)
}

// ip redacts an IP address. Loopback and unspecified addresses are kept, less any IPv6 zone, which names an interface.
func (p *Pseudonyms) ip(ip netip.Addr, text string) string {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return ip.WithZone("").String()
	}
	return p.pseudonym(address, text)
}

// staticPod splits a static pod's name, such as etcd-cp1, into the component's prefix and a known node's name.
func (p *Pseudonyms) staticPod(name string) (component, itsNode string) {
	for _, prefix := range [...]string{"etcd-", "kube-apiserver-", "kube-controller-manager-", "kube-scheduler-"} {
		rest, found := strings.CutPrefix(name, prefix)
		if found && p.isNode(rest) && !p.has(things, name) {
			return prefix, rest
		}
	}
	return "", ""
}

// addNode gives a node of the cluster its pseudonym, which other spellings of its name then share.
func (p *Pseudonyms) addNode(name string) {
	if _, err := netip.ParseAddr(name); err == nil || name == "" || isPublic(node, name) {
		return
	}
	p.pseudonym(node, name)
	label, _, _ := strings.Cut(strings.ToLower(name), ".")
	if p.nodesByHost == nil {
		p.nodesByHost = map[string]string{}
	}
	if other, taken := p.nodesByHost[label]; taken && other != name {
		name = ""
	}
	p.nodesByHost[label] = name
}

// asNode returns the name of the node that a host, a folder or a file is named after, or else the name as it is.
// A journal or a path may spell a node in capitals, or without its domain.
func (p *Pseudonyms) asNode(k kind, name string) string {
	if k != node && k != host && k != folder && k != file || p.has(things, name) {
		return name
	}
	label, _, hasDomain := strings.Cut(strings.ToLower(name), ".")
	known := p.nodesByHost[label]
	if known != "" && (!hasDomain || strings.EqualFold(known, name) || k == node && !strings.Contains(known, ".")) {
		return known
	}
	return name
}

func (p *Pseudonyms) isNode(name string) bool {
	at, known := p.byName[scopedName{things, name}]
	return known && p.given[at].kind == node
}

func (p *Pseudonyms) has(s scope, name string) bool {
	_, known := p.byName[scopedName{s, name}]
	return known
}

// identityDigits is the length of the hash in an apiserver's identity lease name, which is made from its host name.
const identityDigits = 26

func isIdentity(name string) bool {
	id, named := strings.CutPrefix(strings.TrimPrefix(name, "kube-"), "apiserver-")
	return named && len(id) >= identityDigits
}

func (p *Pseudonyms) pseudonym(k kind, name string) string {
	key := scopedName{k.scope(), name}
	if at, known := p.byName[key]; known {
		return p.given[at].Pseudonym
	}
	if p.surveyed != nil {
		if earlier, seen := p.surveyed[name]; !seen || k < earlier {
			p.surveyed[strings.Clone(name)] = k
		}
		return ""
	}
	if expected, seen := p.expected[name]; seen && key.scope == things {
		k = min(k, expected)
	}
	p.counts[k]++
	pseudonym := p.format(k, p.counts[k], name)
	if p.byName == nil {
		p.byName, p.names = map[scopedName]int{}, map[string]string{}
	}
	key.name = strings.Clone(name) // a substring would keep a whole page of log text in memory
	p.byName[key], p.names[pseudonym] = len(p.given), key.name
	p.given = append(p.given, Pseudonym{pseudonym, key.name, k})
	return pseudonym
}

// format builds a pseudonym, in a form from which later stages can still tell what kind of thing it names.
func (p *Pseudonyms) format(k kind, number int, name string) string {
	switch k {
	case group:
		return fmt.Sprintf("group-%d%s", number, groupDomain(name))
	case resource:
		for _, ending := range unstoredEndings {
			if strings.HasSuffix(name, ending) {
				return fmt.Sprintf("resource-%d-%s", number, ending)
			}
		}
		return "resource-" + strconv.Itoa(number)
	case identity:
		return fmt.Sprintf("apiserver-%0*d", identityDigits, number)
	case member:
		id, err := strconv.ParseUint(name, 16, 64)
		if err != nil {
			return "member-" + strconv.Itoa(number)
		}
		return fmt.Sprintf("e%d%04x", number, p.tag(uint16(id)))
	default:
		return prefixes[k] + "-" + strconv.Itoa(number)
	}
}

// groupDomain returns the domain for an API group's pseudonym. Joining goes by the domain to tell whether the group is
// part of its resources' etcd keys.
func groupDomain(name string) string {
	for _, domain := range [...]string{".k8s.io", ".openshift.io"} {
		if strings.HasSuffix(name, domain) {
			return domain
		}
	}
	if strings.Contains(name, ".") {
		return ".example"
	}
	return ""
}

// tag replaces the low 16 bits of a member's id, which start the id of each request that it takes.
// A member's id is a hash of its peer URL, so even these bits would narrow down its address.
func (p *Pseudonyms) tag(bits uint16) uint16 {
	if p.tags == nil {
		p.tags = map[uint16]uint16{}
	}
	if _, known := p.tags[bits]; !known {
		p.tags[bits] = uint16(len(p.tags) + 1)
	}
	return p.tags[bits]
}

// survey runs visit without giving out pseudonyms, only to learn which kind of thing each name stands for.
func (p *Pseudonyms) survey(visit func()) {
	p.surveyed = map[string]kind{}
	visit()
	p.expected, p.surveyed = p.surveyed, nil
}
