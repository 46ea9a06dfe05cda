# Exports the logs of a failed pipeline. An earlier job keeps them as artifacts, with "when: always".
#
# Set these, and any of the job's own variables, on the job or in the project's settings:
#   RETROSPAN_REPOSITORY         the git URL of your clone of retrospan
#   OTEL_EXPORTER_OTLP_ENDPOINT  where to send the traces; without it only the reports are written
#   RETROSPAN_TOKEN              if the endpoint wants one; masked
retrospan:
  stage: .post
  image: golang:1.26
  rules:
    - when: on_failure
  inherit:
    default: false # the pipeline's own before_script expects another image
  variables:
    GIT_STRATEGY: empty # with "none", a reused runner keeps the logs of an earlier job
    RETROSPAN_PATHS: cluster-logs # files, folders or archives; wildcards work
    RETROSPAN_EXPORT_FLAGS: "" # more flags for "retrospan export"
    RETROSPAN_FAIL_IF: "" # limits, such as "stall>5s leader-lost>0"; each is a test in the JUnit report
    RETROSPAN_BASELINE: "" # the logs of a good run, or its retrospan.json, among the artifacts
    RETROSPAN_BASELINE_FAIL_IF: "" # limits on the change, such as "worse"
    RETROSPAN_REDACT: "false" # any other value gives names pseudonyms, in all output
  script:
    - build=$(mktemp -d)
    - git clone --quiet --depth 1 "$RETROSPAN_REPOSITORY" "$build"
    - make -C "$build" build
    # One unreadable file fails the job, but only after the rest was sent.
    - |
      retrospan="$build/bin/retrospan" input=$RETROSPAN_PATHS gate="" change_gate="" status=0
      # A misspelt "true" must not publish names, and neither may a --redact that was given to export alone.
      case "${RETROSPAN_REDACT:-false} $RETROSPAN_EXPORT_FLAGS" in
        *--redact*) input="$input --redact" ;;
        "false "*) ;;
        *) input="$input --redact" ;;
      esac
      for limit in $RETROSPAN_FAIL_IF; do gate="$gate --fail-if=$limit"; done
      for limit in $RETROSPAN_BASELINE_FAIL_IF; do change_gate="$change_gate --fail-if=$limit"; done

      "$retrospan" summary $input || status=$?
      "$retrospan" summary $input --format html -o retrospan.html || status=$?
      "$retrospan" summary $input $gate --format junit -o retrospan.xml || status=$?
      if [ -e "$RETROSPAN_BASELINE" ]; then
        "$retrospan" diff "$RETROSPAN_BASELINE" $input $change_gate || status=$?
      elif [ -n "$RETROSPAN_BASELINE$RETROSPAN_BASELINE_FAIL_IF" ]; then
        echo "There is no baseline, so nothing was compared."
      fi
      "$retrospan" summary $input --format json -o retrospan.json || status=$?
      if [ -n "$OTEL_EXPORTER_OTLP_ENDPOINT" ]; then
        "$retrospan" export $input $RETROSPAN_EXPORT_FLAGS || status=$?
      fi
      exit "$status"
  artifacts:
    when: always
    expose_as: retrospan report
    paths: [retrospan.html, retrospan.json, retrospan.xml]
    reports:
      junit: retrospan.xml
