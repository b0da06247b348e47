/* Each start asks every role, command and kind of source to describe itself. Gathered here, with the
   helpers of which each layer has a copy, those few functions do not map the code around them. */
SECTIONS {
  .text.start : {
    */hotconf.dir/*(.text .text.*)
    *(.text.*MakeFeature* .text.*5KindsE* .text._ZN7hotconf*CompilerE*)
    *(.text._ZN7hotconf*CommandE* .text._ZN7hotconf*CommandsE*)
    *(.text._ZN7hotconf*FlagE* .text._ZN7hotconf*FlagsE*)
    *(.text._ZNSt7__cxx1112basic_string* .text._ZNSt17basic_string_view* .text.*_M_manager*)
    *(.text._ZNSt12_Vector_base* .text._ZNSt6vectorIN7hotconf4Flag* .text._ZNSt22_Optional_payload*)
  }
} INSERT BEFORE .text;
