# A layer may use those of its own group and of the groups before it. A role uses no other role.

set(HOTCONF_GROUPS base config watchers agent/halt agent/child agent/engine agent/role agent/roles
    agent/host agent/cli agent/library)
set(HOTCONF_SHARED_BY_ROLES agent/roles/action agent/roles/scheduling)
# It has no section in the agent file, so it is no feature: a host of its own starts it.
set(HOTCONF_HOSTED_ALONE agent/roles/reloader)

function(hotconf_rank out folder)
  set(rank 0)
  foreach(group IN LISTS HOTCONF_GROUPS)
    if("${folder}/" MATCHES "^${group}/")
      set(${out} ${rank} PARENT_SCOPE)
      return()
    endif()
    math(EXPR rank "${rank} + 1")
  endforeach()
  message(FATAL_ERROR "${folder} is in no group of layers")
endfunction()

# Stops the build unless `folder` may use each of the other arguments.
function(hotconf_check_order folder)
  hotconf_rank(own_rank ${folder})
  string(REGEX MATCH "^agent/roles/[^/]+" own_role ${folder})
  foreach(used IN LISTS ARGN)
    hotconf_rank(rank ${used})
    string(REGEX MATCH "^agent/roles/[^/]+" role ${used})
    if(role IN_LIST HOTCONF_HOSTED_ALONE AND folder STREQUAL "agent/host/reloader")
      continue()
    endif()
    if(rank GREATER own_rank OR
       (role AND NOT role STREQUAL own_role AND NOT role IN_LIST HOTCONF_SHARED_BY_ROLES))
      message(FATAL_ERROR "${folder} may not use ${used}")
    endif()
  endforeach()
endfunction()
