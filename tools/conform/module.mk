# tools/cli/module.mk links these objects into the command.
$(call objects,tools/conform/run/profile.c): tools/conform/profiles.tsv
