/* A unit with much debug information and no global name, so that a program can hold many copies. */
#include <future>
#include <map>
#include <regex>
#include <unordered_map>

__attribute__((used)) static size_t count_matches(const std::map<std::string, std::string> &texts)
{
	std::unordered_map<std::string, std::future<bool>> answers;

	for (const auto &[pattern, text] : texts)
		answers[pattern] = std::async([text = text, expression = std::regex(pattern)] {
			return std::regex_search(text, expression);
		});
	return answers.size();
}
