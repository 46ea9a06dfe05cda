package bundle

import (
	"fmt"
	"io"
	"testing"
)

func BenchmarkWalk(b *testing.B) {
	log := member{"cp1/kube-apiserver.log", lines(200_000)}
	files := []member{{"plain", log.text}, {"tar", tarred(log)}, {"zip", zipped(log)}}
	for _, f := range compressions {
		files = append(files, member{"tar." + string(f), compressed(f, tarred(log))})
	}
	inFolder(b, files...)
	for _, file := range files {
		b.Run(file.name, func(b *testing.B) {
			b.SetBytes(int64(len(log.text)))
			benchmarkWalk(b, file.name)
		})
	}
}

func BenchmarkWalkSmallFiles(b *testing.B) {
	var members []member
	for i := range 1000 {
		members = append(members, member{fmt.Sprintf("must-gather/image/namespaces/team-%d/core/configmaps.yaml", i), lines(5)})
	}
	inFolder(b, member{"bundle.tar", tarred(members...)})
	benchmarkWalk(b, "bundle.tar")
}

func benchmarkWalk(b *testing.B, path string) {
	b.ReportAllocs()
	buffer := make([]byte, 1<<20)
	for b.Loop() {
		for file := range Walk(b.Context(), []string{path}, nil, nil) {
			err := file.Err
			for err == nil {
				_, err = file.Content.Read(buffer)
			}
			if err != io.EOF {
				b.Fatal(err)
			}
		}
	}
}
