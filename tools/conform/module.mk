# tools/cli/module.mk links these objects into the command.
$(call objects,tools/conform/run/profile.c): tools/conform/profiles.tsv
$(eval $(call tables,$(call objects,tools/conform/ops/ops.c),KIT_OPS,$(wildcard tools/conform/ops/*.c)))
