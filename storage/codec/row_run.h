#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace coldshard {

// Consecutive rows of one table. Each row is two tuples: its content and its side columns.
class RowRun {
 public:
  // `table` is a position in a Layout.
  explicit RowRun(size_t table) : table_(table) {}

  // To add a row, append its values to both buffers with PutValue, then call EndRow.
  std::string& content_buffer() { return content_; }
  std::string& side_buffer() { return side_; }
  void EndRow() {
    ends_.push_back({static_cast<uint32_t>(content_.size()), static_cast<uint32_t>(side_.size())});
  }

  void Append(const RowRun& more) {
    for (size_t row = 0; row < more.size(); ++row) {
      content_.append(more.content(row));
      side_.append(more.side(row));
      EndRow();
    }
  }

  size_t table() const { return table_; }
  size_t size() const { return ends_.size() - 1; }

  // Every row's content, end to end.
  std::string_view all_content() const { return content_; }
  std::string_view content(size_t row) const { return Slice(content_, &Ends::content, row); }
  std::string_view side(size_t row) const { return Slice(side_, &Ends::side, row); }

 private:
  struct Ends {
    uint32_t content = 0;
    uint32_t side = 0;
  };

  std::string_view Slice(std::string_view buffer, uint32_t Ends::*end, size_t row) const {
    return buffer.substr(ends_[row].*end, ends_[row + 1].*end - ends_[row].*end);
  }

  size_t table_;
  std::string content_;
  std::string side_;
  std::vector<Ends> ends_{Ends{}};
};

}  // namespace coldshard
