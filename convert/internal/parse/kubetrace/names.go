package kubetrace

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// The names whose meaning depends on what stands around them.
const (
	patchStoredStep = "Object stored in database"
	committedStep   = "Transaction committed"
	encodeStep      = "About to Encode"
	cacheLockStep   = "watchCache locked acquired"
	createBlock     = "Create etcd3"
	watchBlock      = "cacher.Watch"
	watchListBlock  = "WatchList"
)

// namesByRole has the names that k8s.io/apiserver prints, up to v0.38. A step is the time
// before its message, so "About to check admission control" is the work that precedes admission.
var namesByRole = map[record.Role][]string{
	record.Storage: {"GuaranteedUpdate etcd3", createBlock, "cacher.GuaranteedUpdate"},
	record.EtcdTxn: {"Txn call completed", "Txn call succeeded", "Txn call failed", "Txn call finished", committedStep},
	record.EtcdRange: {
		"initial value restored", "Get call succeeded", "Get call failed",
		"getCurrentRV success", "GetCurrentResourceVersion succeed",
	},
	record.EtcdLease: {"Transaction prepared"},
	record.Stored: {
		patchStoredStep, "Object deleted from database", "Listing from storage done",
		"Write to database call finished", "Write to database call succeeded", "Write to database call failed",
	},
	record.Fetched:    {"About to write a response"},
	record.PatchInput: {"About to apply patch"},
	record.CacherGet:  {"cacher.Get"},
	record.CacheWait: {
		"Ready", cacheLockStep, "watchCache fresh enough", "Listed items from cache", "Filtered items",
		"Resized result", "GetByKey success", "GetByKey failed", "ListKeys success", "LatestSnapshot success",
		"GetByIndexSnapshot success", "GetByIndexSnapshot fail",
		"GetExactSnapshotLocked success", "GetExactSnapshotLocked failed",
		"GetLatestSnapshotOrBuildLocked success", "GetLatestSnapshotOrBuildLocked failed",
	},
	record.WebhookAnswer: {"Request completed"},
	record.Serialize:     {"SerializeObject", "WatchServer.HandleHTTP"},
	record.Encoding:      {"About to start writing response"},
	record.Client: {
		"limitedReadBody succeeded", "limitedReadBody failed", "limitedReadBody done", "Transformed response object",
		"Write call finished", "Write call succeeded", "Write call failed", "Writing initial events done",
	},
	record.Encryption: {
		"TransformToStorage succeeded", "TransformToStorage failed", "TransformToStorage finished",
		"TransformFromStorage succeeded", "TransformFromStorage failed",
		"About to encrypt data using DEK", "Data encryption succeeded", "Data encryption failed",
		"About to encode encrypted object", "Encoded encrypted object", "Encoding encrypted object failed",
		"About to decode encrypted object", "Decoded encrypted object", "Decoding encrypted object failed",
		"About to decrypt DEK using remote service", "DEK decryption succeeded", "DEK decryption failed",
		"About to decrypt data using DEK", "Data decryption succeeded", "Data decryption failed",
	},
	// An update runs admission between reading its object and encoding it.
	record.Admission: {"About to store object in database", "About to delete object from database", encodeStep},
	record.Compute: {
		"About to convert to expected version", "Conversion done", "Recorded the audit event",
		"Decoded delete options", "About to check admission control", "Patch applied",
		"Self-link added", "Self-linking done",
		"About to process Get options", "About to Get from storage", "About to List from storage",
		"About to Get from underlying storage", "About to Get from underlying storage - cache not initialized",
		"About to fetch object from cache",
		"Encode succeeded", "Encode failed", "Encode finished",
		"Decode succeeded", "Decode failed", "decode succeeded", "decode failed", "decode finished",
		"Retry value restored", // after a conflict, the transaction's answer has the current value, so this is no read
	},
	record.Listing: {"Objects listed"},
}

var rolesByName = func() map[string]record.Role {
	roles := map[string]record.Role{}
	for role, names := range namesByRole {
		for _, name := range names {
			roles[name] = role
		}
	}
	return roles
}()

// roleOf returns the role of a block or step with this logged name.
func roleOf(name string) record.Role {
	role, listed := rolesByName[name]
	switch {
	case listed:
		return role
	case strings.HasPrefix(name, "cacher"):
		return record.Cacher
	case strings.HasPrefix(name, "Call ") && strings.Contains(name, " webhook"):
		return record.Webhook
	case strings.HasPrefix(name, "GuaranteedUpdate etcd3"):
		return record.Storage
	case strings.Contains(name, " etcd3"):
		return record.EtcdRange
	case strings.HasPrefix(name, "Writing http response done"):
		return record.Client
	case strings.Contains(name, "with envelopeTransformer"):
		return record.Encryption
	case strings.HasPrefix(name, "allocate "):
		return record.Allocation
	case strings.HasPrefix(name, "iptables "), strings.HasPrefix(name, "Calculate volume metrics"):
		return record.NodeWork
	case strings.HasPrefix(name, "Scheduling"):
		return record.Scheduling
	}
	return record.NoRole
}

// roleIn returns an item's role, taking account of the block that holds it and the step before it. root is the header
// of the whole trace, and previous may be nil.
func roleIn(item *item, root, holder, previous *Line) record.Role {
	switch item.line.name {
	case encodeStep:
		if holder.name == createBlock {
			return record.Compute
		}
	case committedStep:
		if previous != nil && strings.HasPrefix(previous.name, "Txn call ") {
			return record.Compute
		}
	case cacheLockStep:
		// A consistent read asks etcd for its revision first, and records no step for that.
		if isConsistentGet(holder) || holder.name == watchBlock && root.name == watchListBlock {
			return record.EtcdRange
		}
	}
	return item.Role
}

// isConsistentGet reports whether a block is a get from the watch cache with no resource version.
func isConsistentGet(block *Line) bool {
	return roleOf(block.name) == record.CacherGet && strings.HasSuffix(block.fields, "resource-version:")
}

// operationOf returns a block's name without the path, type or object that was part
// of it until Kubernetes 1.15.
func operationOf(name string) string {
	first, rest, _ := strings.Cut(name, " ")
	switch {
	case rest == "", first == "", first == ":":
		return name
	case strings.HasPrefix(rest, "/"), first == "Scheduling":
		return first
	case first == "Reflector" && strings.HasSuffix(rest, " ListAndWatch"):
		return "Reflector ListAndWatch"
	case first == "cacher" && strings.Contains(rest, ": "):
		return "cacher " + strings.ToLower(rest[strings.LastIndex(rest, ": ")+2:])
	}
	operation, _, _ := strings.Cut(name, ": ")
	return operation
}

// requestOps are the operations of requests, by their blocks' names.
var requestOps = map[string]record.Op{
	"Get": record.OpRead, "List": record.OpList, "Create": record.OpCreate, "Update": record.OpUpdate,
	"Patch": record.OpPatch, "Delete": record.OpDelete, "DeleteCollection": record.OpDeleteCollection,
	watchListBlock: record.OpList,
}

// admissionOps maps the "operation" field of a webhook call to its operation.
var admissionOps = map[string]record.Op{
	"CREATE": record.OpCreate, "UPDATE": record.OpUpdate, "DELETE": record.OpDelete,
}
