module github.com/retrospan/retrospan/test/printers

go 1.26.0

require (
	github.com/go-logr/zapr v1.3.0
	github.com/retrospan/retrospan v0.0.0
	go.etcd.io/etcd/client/pkg/v3 v3.6.17
	go.etcd.io/etcd/pkg/v3 v3.6.17
	go.opentelemetry.io/otel v1.48.0
	go.uber.org/zap v1.28.0
	golang.org/x/text v0.45.0
	k8s.io/klog/v2 v2.140.0
	k8s.io/utils v0.0.0-20260707023825-cf1189d6abe3
	pgregory.net/rapid v1.3.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/coreos/go-systemd/v22 v22.5.0 // indirect
	github.com/go-logr/logr v1.4.4 // indirect
	github.com/klauspost/compress v1.20.5 // indirect
	github.com/mikelolasagasti/xz v1.0.1 // indirect
	go.opentelemetry.io/otel/trace v1.48.0 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	go.yaml.in/yaml/v2 v2.4.4 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/retrospan/retrospan => ../..
