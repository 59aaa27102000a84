tollkeeper_library(tollkeeper_lineage
  SOURCES definitions.cc diagnostics.cc dialect.cc jinja.cc ledger.cc lexer.cc lineage.cc names.cc
          query.cc relations.cc script.cc strays.cc writes.cc)
