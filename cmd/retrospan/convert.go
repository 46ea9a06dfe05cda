package main

import (
	"context"
	"io"

	"github.com/retrospan/retrospan/spans/otlp"
)

type convertCommand struct {
	inputFlags
	Output string `short:"o" placeholder:"FILE" help:"Write to FILE instead of standard output."`
}

func (c *convertCommand) Run(ctx context.Context, con *console) error {
	result, err := c.read(ctx, con, false)
	if err != nil {
		return err
	}
	err = con.writeOutput(ctx, c.Output, func(w io.Writer) error {
		_, err := otlp.Write(ctx, w, result.Traces())
		return err
	})
	if err != nil {
		return err
	}
	return c.closeAccount(con, &result.Account)
}
