#include "server/auth/authorize.h"

#include <fmt/ranges.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "server/config/names.h"

namespace coldshard {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

const FieldDescriptor* FieldOf(const Message& message, std::string_view name) {
  return message.GetDescriptor()->FindFieldByName(std::string(name));
}

bool IsSet(const Message& message, std::string_view name) {
  const FieldDescriptor* field = FieldOf(message, name);
  return field != nullptr && message.GetReflection()->HasField(message, field);
}

std::string ProjectIn(const Message& part) { return TextIn(part, "project"); }

absl::Status AccessDenied(std::string_view message, std::string_view remedy) {
  return ErrorFromWire(static_cast<int>(absl::StatusCode::kPermissionDenied), "ACCESS_DENIED",
                       MessageOf(Error(Reason::kUnknown, message, remedy)));
}

// The parts of a request that have a `project`, outermost first.
std::vector<Message*> PartsWithProject(Message& request) {
  std::vector<Message*> parts = {&request};
  for (size_t next = 0; next < parts.size(); ++next) {
    Message* const part = parts[next];
    const google::protobuf::Reflection& reflection = *part->GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection.ListFields(*part, &fields);
    for (const FieldDescriptor* field : fields) {
      if (field->message_type() == nullptr || field->is_map()) {
        continue;
      }
      if (!field->is_repeated()) {
        parts.push_back(reflection.MutableMessage(part, field));
        continue;
      }
      for (int i = 0; i < reflection.FieldSize(*part, field); ++i) {
        parts.push_back(reflection.MutableRepeatedMessage(part, field, i));
      }
    }
  }
  std::erase_if(parts, [](const Message* part) { return FieldOf(*part, "project") == nullptr; });
  return parts;
}

absl::StatusOr<std::string> ProjectOfMigration(const Directory& directory, const Message& request) {
  return directory.project_of_migration(
      request.GetReflection()->GetInt64(request, FieldOf(request, "migration_id")));
}

absl::Status Lacks(const Caller& caller, AccessRole role, std::string_view what) {
  return AccessDenied(fmt::format("{} is no {} of {}", caller.name,
                                  kAccessRoleNames.at(static_cast<size_t>(role)), what),
                      "use another certificate, or grant this one that under [[identities]]");
}

absl::Status CheckProject(const Caller& caller, AccessRole role, const std::string& project) {
  return caller.May(role, project)
             ? absl::OkStatus()
             : Lacks(caller, role, "project " + Printable(project.substr(0, kMaxNameLength)));
}

absl::Status AuthorizeProjects(const Caller& caller, AccessRole role, const Directory& directory,
                               Message& request) {
  const std::vector<Message*> parts = PartsWithProject(request);
  if (parts.empty()) {
    return Lacks(caller, role, "every project, and the request names none");
  }
  if (Message& first = *parts.front(); ProjectIn(first).empty()) {
    const std::set<std::string> own = caller.ProjectsFor(role);
    if (own.size() > 1) {
      return Error(Reason::kBadRequest, "there are several projects",
                   fmt::format("use --project with one of: {}", fmt::join(own, ", ")));
    }
    first.GetReflection()->SetString(&first, FieldOf(first, "project"), *own.begin());
  }
  const std::string subject = ProjectIn(*parts.front());
  for (Message* part : parts) {
    if (ProjectIn(*part).empty()) {
      part->GetReflection()->SetString(part, FieldOf(*part, "project"), subject);
    }
    RETURN_IF_ERROR(CheckProject(caller, role, ProjectIn(*part)));
    // A store's definition names a file, which could be another project's.
    if (IsSet(*part, "definition")) {
      return Lacks(caller, role, "every project, as one that was added through the API needs");
    }
  }
  // The handler's own answer would list the projects that there are.
  ASSIGN_OR_RETURN(const std::string found, directory.find_project(subject));
  return found.empty() ? Error(Reason::kProjectNotFound, "there is no project " + subject)
                       : absl::OkStatus();
}

Rule RuleFor(Rule rule, const Message& request) {
  if (!rule.admin_flag.empty() && IsSet(request, rule.admin_flag)) {
    rule.role = AccessRole::kAdmin;
    rule.recorded = true;
  }
  rule.recorded = rule.recorded && !IsSet(request, "dry_run");
  return rule;
}

absl::Status AuthorizeScope(const Caller& caller, const Rule& rule, const Directory& directory,
                            Message& request) {
  if (caller.May(rule.role, kEveryProject)) {
    return absl::OkStatus();
  }
  if (caller.ProjectsFor(rule.role).empty()) {
    return Lacks(caller, rule.role, "any project");
  }
  switch (rule.scope) {
    case Scope::kProject:
      return AuthorizeProjects(caller, rule.role, directory, request);
    case Scope::kMigration: {
      ASSIGN_OR_RETURN(const std::string project, ProjectOfMigration(directory, request));
      return caller.May(rule.role, project)
                 ? absl::OkStatus()
                 : Lacks(caller, rule.role, "a project that has this migration");
    }
    case Scope::kAnyProject:
      return ProjectIn(request).empty() ? absl::OkStatus()
                                        : CheckProject(caller, rule.role, ProjectIn(request));
    case Scope::kWholeService:
      break;
  }
  return Lacks(caller, rule.role, "every project");
}

}  // namespace

absl::StatusOr<Rule> Authorize(const Caller& caller, const Rule* rule, const Directory& directory,
                               Message& request) {
  if (rule == nullptr) {
    return AccessDenied("the access policy has no rule for this call", "report this as a bug");
  }
  const Rule applied = RuleFor(*rule, request);
  RETURN_IF_ERROR(AuthorizeScope(caller, applied, directory, request));
  return applied;
}

std::string TextIn(const Message& message, std::string_view name) {
  const FieldDescriptor* field = FieldOf(message, name);
  return field == nullptr ? "" : message.GetReflection()->GetString(message, field);
}

std::string SubjectOf(const Rule& rule, const Directory& directory, Message& request) {
  if (rule.scope == Scope::kMigration) {
    return ProjectOfMigration(directory, request).value_or("");
  }
  const std::vector<Message*> parts = PartsWithProject(request);
  return parts.empty() ? "" : directory.find_project(ProjectIn(*parts.front())).value_or("");
}

}  // namespace coldshard
