// `diff --tui`: a list of the sites that diverge, above the detail of one.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>

#include "engine/core/errors.h"
#include "engine/report/printable.h"
#include "engine/tools/diff/views.h"

// Last, and without the macros that would take names such as `move` and `erase`.
#define NCURSES_NOMACROS
#include <curses.h>

namespace kwitness::inline diff {
namespace {

constexpr const char* kKeys =
    "q quit  j/k site  n/p warp  h/l/d lane  +/- history  i inputs  </> pan";
constexpr int kSideways = 16;
constexpr int kFewestRows = 3;

// The terminal, for as long as this lives.
class Screen {
 public:
  explicit Screen(bool colour) {
    std::setlocale(LC_CTYPE, "");
    // LINES and COLUMNS, which a parent may have exported, would pin the size.
    unsetenv("LINES");
    unsetenv("COLUMNS");
    screen_ = newterm(nullptr, stdout, stdin);
    if (screen_ == nullptr) throw UserError("--tui does not know this terminal; check TERM");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    colour_ = colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (const int16_t hue : {COLOR_RED, COLOR_GREEN, COLOR_YELLOW}) {
      if (colour_) init_pair(hue, hue, -1);
    }
  }
  Screen(const Screen&) = delete;
  ~Screen() {
    endwin();
    delscreen(screen_);
  }

  // `shift` columns of the text lie off the left edge.
  void Put(int row, const InkedLine& line, attr_t more = A_NORMAL, int shift = 0) const {
    if (row < 0 || row >= LINES) return;
    // A pad as wide as the text does the clipping, also of wide characters.
    const int width =
        std::max<int>(std::min<size_t>(Width(line.text), INT16_MAX / 2), shift + COLS) + 1;
    WINDOW* pad = newpad(1, width);
    wbkgd(pad, more);
    wattrset(pad, static_cast<int>(AttributeOf(line.ink)));
    waddstr(pad, line.text.c_str());
    copywin(pad, stdscr, 0, shift, row, 0, row, COLS - 1, 0);
    delwin(pad);
  }

 private:
  attr_t AttributeOf(std::optional<Ink> ink) const {
    if (!ink) return A_NORMAL;
    if (ink == Ink::kBold || ink == Ink::kFaint) return ink == Ink::kBold ? A_BOLD : A_DIM;
    // ANSI's codes and curses' colours are in the same order.
    return colour_ ? COLOR_PAIR(static_cast<int>(*ink) - static_cast<int>(Ink::kRed) + COLOR_RED)
                   : A_NORMAL;
  }

  SCREEN* screen_ = nullptr;
  bool colour_ = false;
};

class Browser {
 public:
  explicit Browser(const TraceDiff& diff)
      : diff_(diff), sites_(SiteLines(diff, 0, diff.divergences.size())) {}

  void Draw(const Screen& screen) {
    werase(stdscr);
    int row = 0;
    for (const int side : kSides) {
      const InkedLines lines = RunLines(diff_, side, false);
      screen.Put(row++, {lines[0].text + lines[1].text, lines[1].ink}, A_NORMAL, shift_);
    }
    const int count = sites_.size();
    const int shown = std::min(count, std::max(1, LINES / 5));
    const int site = focus_.site;
    const int first = std::clamp(site - shown / 2, 0, count - shown);
    screen.Put(row++, {Position()}, A_REVERSE);
    for (int i = first; i < first + shown; ++i) {
      screen.Put(row++, {(i == site ? "> " : "  ") + sites_[i].text}, i == site ? A_BOLD : A_NORMAL,
                 shift_);
    }
    screen.Put(row++, {std::string(COLS, '-'), Ink::kFaint});

    page_ = std::max(1, LINES - 1 - row);
    const InkedLines detail = Detail();
    top_ = std::clamp<int>(top_, 0, std::max<int>(0, std::ssize(detail) - page_));
    for (int i = 0; i < page_ && top_ + i < std::ssize(detail); ++i)
      screen.Put(row + i, detail[top_ + i], A_NORMAL, shift_);
    const bool has_more = top_ + page_ < std::ssize(detail);
    screen.Put(LINES - 1, {has_more ? kKeys + std::string("  PgDn") : kKeys}, A_REVERSE);
    wrefresh(stdscr);
  }

  // Handles a key. Returns false to quit.
  bool Press(int key) {
    const auto is = [key](auto... keys) { return ((key == keys) || ...); };
    if (is('j', KEY_DOWN)) GoToSite(focus_.site + 1);
    if (is('k', KEY_UP)) GoToSite(static_cast<int64_t>(focus_.site) - 1);
    if (is('g', KEY_HOME)) GoToSite(0);
    if (is('G', KEY_END)) GoToSite(sites_.size());
    if (is('n')) StepStrand(1);
    if (is('p')) StepStrand(-1);
    if (is('l', KEY_RIGHT)) StepLane(1, false);
    if (is('h', KEY_LEFT)) StepLane(-1, false);
    if (is('d')) StepLane(1, true);
    if (is('+')) ++focus_.depth;
    if (is('-')) focus_.depth = std::max<size_t>(focus_.depth, 1) - 1;
    if (is('i')) shows_inputs_ = !shows_inputs_;
    if (is(' ', KEY_NPAGE)) top_ += page_;
    if (is('b', KEY_PPAGE)) top_ -= page_;
    if (is('>')) shift_ = std::min(shift_ + kSideways, 64 * kSideways);
    if (is('<')) shift_ = std::max(shift_ - kSideways, 0);
    // ERR is the end of input, as when the terminal has gone.
    return key != 'q' && key != ERR;
  }

 private:
  const Divergence& site() const { return diff_.divergences[focus_.site]; }

  std::string Position() const {
    std::string text = fmt::format("site {} of {}", focus_.site + 1, sites_.size());
    if (site().firsts.empty()) return text;
    return text + fmt::format(", {} ({} of {})",
                              StrandName(diff_.pair, site().firsts[focus_.strand]).Text(),
                              focus_.strand + 1, site().firsts.size());
  }

  InkedLines Detail() const {
    if (!shows_inputs_) {
      // The lanes get the room that the rest leaves.
      const int64_t room = page_ - std::ssize(DetailLines(diff_, focus_, 1)) + 1;
      return DetailLines(diff_, focus_, std::max<int64_t>(kFewestRows, room));
    }
    InkedLines lines = RunLines(diff_, 0, true);
    std::ranges::move(RunLines(diff_, 1, true), std::back_inserter(lines));
    for (const std::string& caveat : diff_.Caveats())
      lines.push_back({"note: " + caveat, Ink::kYellow});
    return lines;
  }

  void GoToSite(int64_t site) {
    focus_ = {.site = static_cast<size_t>(std::clamp<int64_t>(site, 0, std::ssize(sites_) - 1)),
              .depth = focus_.depth};
    top_ = 0;
    shows_inputs_ = false;
  }

  void StepStrand(int by) {
    const size_t count = site().firsts.size();
    if (count > 0) focus_.strand = (focus_.strand + count + by) % count;
    focus_.lane.reset();
  }

  void StepLane(int by, bool to_differing) {
    if (site().firsts.empty()) return;
    const Occurrence occurrence(diff_.pair, site(), focus_.strand);
    if (to_differing && occurrence.differing_lanes() == 0) return;
    const int64_t count = occurrence.contrast().lanes();
    int64_t lane = focus_.lane.value_or(occurrence.telling_lane());
    do {
      lane = (lane + count + by) % count;
    } while (to_differing && !occurrence.contrast().Differs(site().aspect, lane));
    focus_.lane = lane;
  }

  const TraceDiff& diff_;
  const InkedLines sites_;
  DiffFocus focus_ = {.depth = diff_.depth};
  bool shows_inputs_ = false;
  int top_ = 0;   // The first line of the detail that is shown,
  int page_ = 1;  // and how many are.
  int shift_ = 0;
};

}  // namespace

void RequireTerminal() {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
    throw UserError("--tui needs a terminal");
}

void Browse(const TraceDiff& diff, bool colour) {
  const Screen screen(colour);
  Browser browser(diff);
  do {
    browser.Draw(screen);
  } while (browser.Press(wgetch(stdscr)));
}

}  // namespace kwitness::inline diff
